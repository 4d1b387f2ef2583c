// A job's loop across the windows of a long run.
#pragma once

#include "analysis/iterations/loop.hpp"
#include "trace/recorded_job.hpp"

namespace collsight {

/// Windows for `spans`, made large enough to hold some dozens of the job's iterations.
std::vector<TimeSpan> plan_windows(RecordedJob& job, std::span<const TimeSpan> spans);

/// The iterations of a window that no earlier window had.
struct NewIterations {
  std::size_t first = 0;  ///< These two count within the window.
  std::size_t end = 0;
  std::size_t number = 0;  ///< Of the first, among those of all windows.
};

/// Gives each iteration once, however the windows overlap. They must come in order.
class LoopJoiner {
 public:
  /// `calls` give the number of iterations whose own calls are gone.
  explicit LoopJoiner(CallCount calls = {}) : calls_(std::move(calls)) {}

  /// A window that is `cut_off` may have only a part of its last iteration.
  NewIterations add(const Loop& window, bool cut_off);

 private:
  CallCount calls_;
  std::optional<Nanos> last_end_;
  std::size_t count_ = 0;
};

}  // namespace collsight
