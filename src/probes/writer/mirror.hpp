// Copies staged segments to the folder in which they belong.
#pragma once

#include <atomic>
#include <cstddef>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>

#include "probes/writer/disk_share.hpp"
#include "probes/writer/finished_segments.hpp"
#include "probes/writer/staging.hpp"

namespace collsight::record {

/// Copies all of a segment that no writer has. False if the copy is not whole.
bool copy_segment(const OpenFile& from, const std::string& folder, const std::string& name);

/// Keeps the copies of one writer's segments up to date. Only `copy` touches the destination.
class Mirror {
 public:
  /// Throws if there is no place to stage in.
  Mirror(const std::string& destination, std::uint64_t writer, std::shared_ptr<FinishedSegments> finished,
         std::shared_ptr<DiskShare> share);

  [[nodiscard]] const std::string& staging_folder() const { return staging_.path(); }

  /// Of one segment, beside its header, which is always copied.
  struct Changes {
    std::set<std::size_t> blocks;
    bool finished = false;  ///< The local file goes once it is copied.
    bool deleted = false;
  };
  void note(const std::string& segment, Changes changes);

  /// Deletes the oldest segments if the destination is full.
  void copy();

  /// Whether the destination has been found full since the last call.
  bool met_full_disk() { return met_full_disk_.exchange(false); }

 private:
  [[nodiscard]] bool copy_changes(const std::string& segment, const Changes& changes);
  [[nodiscard]] bool copy_making_room(const std::string& segment, const Changes& changes,
                                      std::uint64_t unfinished_bytes);

  StagingFolder staging_;
  std::shared_ptr<FinishedSegments> finished_;
  std::shared_ptr<DiskShare> share_;  ///< Of the destination.
  std::atomic<bool> met_full_disk_{false};
  std::mutex mutex_;
  std::map<std::string, Changes> changes_;
};

}  // namespace collsight::record
