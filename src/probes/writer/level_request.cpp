#include "probes/writer/level_request.hpp"

#include <sys/stat.h>

#include <utility>

#include "probes/writer/system_files.hpp"
#include "probes/writer/warning.hpp"

namespace collsight::record {
namespace {

/// Changes whenever the file is written or replaced.
std::string stamp_of(const std::string& path) {
  struct stat file {};
  if (::stat(path.c_str(), &file) != 0 || !S_ISREG(file.st_mode)) return {};
  return std::to_string(file.st_ino) + ' ' + std::to_string(file.st_size) + ' ' +
         std::to_string(file.st_mtim.tv_sec) + ' ' + std::to_string(file.st_mtim.tv_nsec);
}

}  // namespace

LevelRequest::LevelRequest(const std::string& folder) : path_(folder + "/level"), stamp_(stamp_of(path_)) {}

std::optional<format::Level> LevelRequest::poll() {
  const std::string before = std::exchange(stamp_, stamp_of(path_));
  if (stamp_ == before || stamp_.empty()) return std::nullopt;
  const std::string text = read_text(path_);
  const std::optional<format::Level> level = format::level_named(text);
  // A shell empties the file before it writes.
  if (!level && !text.empty()) {
    warn_once("level file", path_ + ": unknown level; expected ops, kernels or steps");
  }
  return level;
}

}  // namespace collsight::record
