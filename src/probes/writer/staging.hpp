// Recording into a folder that is unsafe to map: a store to a page on NFS or Lustre can stall, and one on a
// copy-on-write file system can raise SIGBUS. Segments then live on a local disk, in a staging folder for
// each writer, and are copied over.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "probes/writer/closed_on_fork.hpp"
#include "probes/writer/system_files.hpp"

namespace collsight::record {

/// Whether the folder's file system is local, and overwrites reserved space in place.
bool safe_to_map(const std::string& folder);
bool needs_staging(const std::string& folder);

/// Where the environment lets staging folders be made, best first.
std::vector<std::string> staging_places();
/// This user's staging folders there, in use or not.
std::vector<std::string> staging_folders_in(const std::string& place);

/// Only one at a time holds a staging folder: its writer, or whoever clears it afterwards.
class StagingFolder {
 public:
  /// Makes one for a writer. Throws if there is no safe place.
  StagingFolder(const std::string& destination, std::uint64_t writer);
  /// Holds one that exists, unless another does.
  explicit StagingFolder(std::string path);
  StagingFolder(const StagingFolder&) = delete;
  StagingFolder& operator=(const StagingFolder&) = delete;
  /// Removes the folder if it is held and has no segments.
  ~StagingFolder();

  [[nodiscard]] bool held() const { return held_; }
  [[nodiscard]] const std::string& path() const { return path_; }
  /// The folder in which its segments belong.
  [[nodiscard]] const std::string& destination() const { return destination_; }

 private:
  std::string path_;
  std::string destination_;
  std::optional<OpenFile> label_;  ///< Names the destination, and carries the lock.
  std::optional<ClosedOnFork> not_inherited_;
  bool held_ = false;
};

}  // namespace collsight::record
