#include "probes/writer/staging.hpp"

#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <memory>
#include <system_error>
#include <utility>
#include <vector>

#include "probes/format/layout.hpp"
#include "probes/writer/environment.hpp"
#include "probes/writer/system_files.hpp"
#include "probes/writer/warning.hpp"

namespace collsight::record {
namespace {

/// These are local, and overwrite reserved space in place.
bool safe_to_map(const std::string& folder) {
  constexpr long kXfs = 0x58465342;
  struct statfs disk {};
  if (::statfs(folder.c_str(), &disk) != 0) return false;
  return disk.f_type == EXT4_SUPER_MAGIC || disk.f_type == kXfs || disk.f_type == TMPFS_MAGIC ||
         disk.f_type == OVERLAYFS_SUPER_MAGIC;
}

/// Each place where segments for `folder` may be staged, best first.
std::vector<std::string> staging_folders(const std::string& folder) {
  const std::string name =
      "/collsight-" + std::to_string(::getuid()) + "-" +
      std::to_string(std::hash<std::string>{}(std::filesystem::weakly_canonical(folder)));
  if (const std::string chosen = variable("COLLSIGHT_STAGING_DIR"); !chosen.empty()) return {chosen + name};
  std::vector<std::string> places;
  for (const std::string& parent : {variable("TMPDIR"), std::string("/tmp"), std::string("/dev/shm")}) {
    if (safe_to_map(parent)) places.push_back(parent + name);
  }
  return places;
}

bool is_own_folder(const std::string& path) {
  struct stat status {};
  return ::lstat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == ::geteuid();
}

/// The length of the header, or 0 if it could not be copied.
std::size_t copy_header(const OpenFile& from, const OpenFile& to) {
  format::SegmentHeader header{};
  if (!from.read(&header, sizeof(header), 0)) return 0;
  std::string bytes(header.header_bytes, '\0');
  return from.read(bytes.data(), bytes.size(), 0) && to.write(bytes.data(), bytes.size(), 0) ? bytes.size()
                                                                                             : 0;
}

void copy_abandoned(const std::filesystem::path& segment, const std::string& folder) {
  const OpenFile from(segment, O_RDONLY);
  if (!from.lock()) return;
  const OpenFile to(folder / segment.filename(), O_WRONLY | O_CREAT);
  std::size_t at = copy_header(from, to);
  if (at == 0) return;
  const auto block = std::make_unique<format::Block>();
  for (; from.read(block.get(), format::kBlockBytes, at); at += format::kBlockBytes) {
    if (block->header.magic != 0 && !to.write(block.get(), format::kBlockBytes, at)) return;
  }
  ::unlink(segment.c_str());
}

}  // namespace

std::string folder_to_map(const std::string& folder) {
  if (variable("COLLSIGHT_STAGING_DIR").empty() && safe_to_map(folder)) return folder;
  if (::access(folder.c_str(), W_OK) != 0) throw std::system_error(errno, std::generic_category());
  for (const std::string& place : staging_folders(folder)) {
    ::mkdir(place.c_str(), 0700);
    if (is_own_folder(place)) return place;
  }
  throw std::runtime_error("there is no local folder to stage it in; set COLLSIGHT_STAGING_DIR to one");
}

void finish_staged(const std::string& folder) noexcept try {
  for (const std::string& place : staging_folders(folder)) {
    if (!is_own_folder(place)) continue;
    for (const auto& entry : std::filesystem::directory_iterator(place)) copy_abandoned(entry.path(), folder);
    ::rmdir(place.c_str());
  }
} catch (const std::exception& error) {
  warn_once("staging", error.what());
}

void Mirror::note(const std::string& segment, Changes changes) {
  const std::scoped_lock lock(mutex_);
  Changes& all = changes_[segment];
  all.blocks.merge(changes.blocks);
  all.finished |= changes.finished;
  all.deleted |= changes.deleted;
}

bool Mirror::copy_changes(const std::string& segment, const Changes& changes) const {
  const std::string local = from_ + "/" + segment;
  const std::string copy = to_ + "/" + segment;
  if (changes.deleted) return ::unlink(copy.c_str()) == 0 || errno == ENOENT;
  const OpenFile from(local, O_RDONLY);
  if (::access(local.c_str(), F_OK) != 0) return true;
  // Closing the copy is what makes NFS show it to other hosts.
  const OpenFile to(copy, O_WRONLY | O_CREAT);
  const std::size_t header_bytes = copy_header(from, to);
  if (header_bytes == 0) return false;
  const auto block = std::make_unique<format::Block>();
  for (const std::size_t number : changes.blocks) {
    const std::size_t at = header_bytes + number * format::kBlockBytes;
    if (!from.read(block.get(), format::kBlockBytes, at)) return false;
    // Words past the seal may have been read in the middle of a store.
    block->header.used = format::sealed_words(block->header.seal);
    if (!to.write(block.get(), format::kBlockBytes, at)) return false;
  }
  if (changes.finished) ::unlink(local.c_str());
  return true;
}

void Mirror::copy(bool last) {
  std::unique_lock lock(mutex_);
  std::map<std::string, Changes> due = std::exchange(changes_, {});
  lock.unlock();
  for (auto& [segment, changes] : due) {
    if (copy_changes(segment, changes)) continue;
    warn_once("disk", "cannot copy the recording to " + to_ + ": " + std::generic_category().message(errno) +
                          "; it stays in " + from_ + " and the job runs on");
    note(segment, std::move(changes));
  }
  if (last) ::rmdir(from_.c_str());
}

}  // namespace collsight::record
