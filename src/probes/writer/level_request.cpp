// Notices when someone asks a running job for another level, by writing its name to a file.
#include <sys/stat.h>

#include <utility>

#include "probes/writer/environment.hpp"
#include "probes/writer/system_files.hpp"
#include "probes/writer/warning.hpp"
#include "probes/writer/writer.hpp"

namespace collsight::record {
namespace {

/// Changes whenever the file is written or replaced.
std::string stamp_of(const std::string& path) {
  struct stat file {};
  if (::stat(path.c_str(), &file) != 0 || !S_ISREG(file.st_mode)) return {};
  return std::to_string(file.st_ino) + ' ' + std::to_string(file.st_size) + ' ' +
         std::to_string(file.st_mtim.tv_sec) + ' ' + std::to_string(file.st_mtim.tv_nsec);
}

std::optional<format::Level> read_request(const std::string& path, std::string& stamp) {
  const std::string before = std::exchange(stamp, stamp_of(path));
  if (stamp == before || stamp.empty()) return std::nullopt;
  const std::string text = read_text(path);
  const std::optional<format::Level> level = format::level_named(text);
  // A shell empties the file before it writes.
  if (!level && !text.empty())
    warn_once("level file", path + ": unknown level; expected ops, launches, kernels or steps");
  return level;
}

}  // namespace

void poll_level(std::chrono::milliseconds period, const LevelPoll& take) {
  const std::string path = recording_folder() + "/level";
  // What the file holds now is an earlier run's request, and is not obeyed.
  repeat(period, [take, path, stamp = stamp_of(path)]() mutable { take(read_request(path, stamp)); });
}

}  // namespace collsight::record
