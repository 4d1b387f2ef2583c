#include "probes/writer/staging.hpp"

#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <filesystem>
#include <system_error>
#include <utility>

#include "probes/writer/environment.hpp"

namespace collsight::record {
namespace {

/// Hidden, so that `names_in` gives only the segments.
constexpr const char* kLabel = "/.destination";

std::string staging_prefix() { return "collsight-" + std::to_string(::geteuid()) + "-"; }

bool is_own_folder(const std::string& path) {
  struct stat status {};
  return ::lstat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == ::geteuid();
}

void remove_staging_folder(const std::string& path) {
  ::unlink((path + kLabel).c_str());
  ::rmdir(path.c_str());
}

}  // namespace

bool safe_to_map(const std::string& folder) {
  constexpr long kXfs = 0x58465342;
  struct statfs disk {};
  if (::statfs(folder.c_str(), &disk) != 0) return false;
  return disk.f_type == EXT4_SUPER_MAGIC || disk.f_type == kXfs || disk.f_type == TMPFS_MAGIC ||
         disk.f_type == OVERLAYFS_SUPER_MAGIC;
}

bool needs_staging(const std::string& folder) {
  return !variable("COLLSIGHT_STAGING_DIR").empty() || !safe_to_map(folder);
}

std::vector<std::string> staging_places() {
  if (const std::string chosen = variable("COLLSIGHT_STAGING_DIR"); !chosen.empty()) {
    return {std::filesystem::absolute(chosen)};
  }
  std::vector<std::string> places;
  for (const std::string& place : {variable("TMPDIR"), std::string("/tmp"), std::string("/dev/shm")}) {
    if (safe_to_map(place)) places.push_back(std::filesystem::absolute(place));
  }
  return places;
}

std::vector<std::string> staging_folders_in(const std::string& place) {
  const std::string prefix = staging_prefix();
  std::vector<std::string> folders;
  for (const std::string& name : names_in(place)) {
    if (!name.starts_with(prefix)) continue;
    std::string path = std::filesystem::path(place) / name;
    if (is_own_folder(path)) folders.push_back(std::move(path));
  }
  return folders;
}

StagingFolder::StagingFolder(const std::string& destination, std::uint64_t writer)
    : destination_(destination) {
  if (::access(destination.c_str(), W_OK) != 0) throw std::system_error(errno, std::generic_category());
  const std::string name = "/" + staging_prefix() + std::to_string(writer);
  const std::string line = destination + '\n';
  for (const std::string& place : staging_places()) {
    path_ = place + name;
    if (::mkdir(path_.c_str(), 0700) != 0) continue;
    label_.emplace(path_ + kLabel, O_RDWR | O_CREAT | O_EXCL);
    not_inherited_.emplace(*label_);
    held_ = label_->lock() && label_->write(line.data(), line.size(), 0);
    if (held_) return;
    remove_staging_folder(path_);
  }
  throw std::runtime_error("there is no local folder to stage it in; set COLLSIGHT_STAGING_DIR to one");
}

StagingFolder::StagingFolder(std::string path) : path_(std::move(path)) {
  // A writer takes the lock before it writes the label, so a whole label means that it has had its turn.
  read_into(destination_, path_ + kLabel, PATH_MAX);
  if (!destination_.ends_with('\n')) return;
  destination_.pop_back();
  not_inherited_.emplace(label_.emplace(path_ + kLabel, O_RDWR));
  held_ = label_->lock();
}

StagingFolder::~StagingFolder() {
  try {
    if (held_ && names_in(path_).empty()) remove_staging_folder(path_);
  } catch (const std::bad_alloc&) {
    // The next writer removes it.
  }
  if (held_) label_->unlock();
}

}  // namespace collsight::record
