// Follows one process's calls to NCCL in the segments that it holds open. Those are on this host's own disk,
// even where the recording's folder is shared.
#pragma once

#include <sys/types.h>

#include <deque>

#include "trace/segment_reader.hpp"

namespace collsight::record {

class RankProgress {
 public:
  explicit RankProgress(pid_t process);

  /// False for a process that is no rank, or has no communicator just now.
  [[nodiscard]] bool is_rank() const { return !segments_.empty(); }

  /// How many calls, ops, starts and ends it has recorded since the last time.
  std::size_t new_events();

  /// Whether the thread is among the last few that called NCCL.
  [[nodiscard]] bool is_caller(std::uint32_t thread) const;

 private:
  void find_open_segments();
  void note_caller(std::uint32_t thread);

  pid_t process_;
  std::map<std::filesystem::path, SegmentReader> segments_;
  std::deque<std::uint32_t> callers_;
};

}  // namespace collsight::record
