// A job's loop across the windows of a long run.
#pragma once

#include "analysis/iterations/loop.hpp"
#include "trace/recorded_job.hpp"

namespace collsight {

struct WindowPlan {
  std::vector<TimeSpan> windows;
  double calls_per_iteration = 0;  ///< Of the busiest rank; 0 if it shows no loop.
};

/// Windows for `spans`, made large enough to hold some dozens of the job's iterations.
WindowPlan plan_windows(RecordedJob& job, std::span<const TimeSpan> spans);

/// Whether a window was too short to show the job's loop, and took its layers or micro-batches for that.
bool is_part_of_iteration(const Loop& loop, const RecordedJob& job, const WindowPlan& plan);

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
