// Recording into a folder that is unsafe to map: a store to a page on NFS or Lustre can stall, and one on a
// copy-on-write file system can raise SIGBUS. Segments then live on a local disk and are copied over.
#pragma once

#include <cstddef>
#include <map>
#include <mutex>
#include <set>
#include <string>

namespace collsight::record {

/// Where to map the segments that belong in `folder`: itself, or a local folder, which this makes. Throws if
/// there is no safe place.
std::string folder_to_map(const std::string& folder);

/// Copies into `folder` what writers that were killed on this host left on its local disk.
void finish_staged(const std::string& folder) noexcept;

/// Keeps the copies of one writer's segments up to date. Only `copy` touches the disks.
class Mirror {
 public:
  Mirror(std::string from, std::string to) : from_(std::move(from)), to_(std::move(to)) {}

  /// Of one segment, beside its header, which is always copied.
  struct Changes {
    std::set<std::size_t> blocks;
    bool finished = false;  ///< The local file goes once it is copied.
    bool deleted = false;
  };
  void note(const std::string& segment, Changes changes);

  void copy(bool last);

 private:
  [[nodiscard]] bool copy_changes(const std::string& segment, const Changes& changes) const;

  std::string from_;
  std::string to_;
  std::mutex mutex_;
  std::map<std::string, Changes> changes_;
};

}  // namespace collsight::record
