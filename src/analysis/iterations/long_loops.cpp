#include "analysis/iterations/long_loops.hpp"

#include "trace/windows.hpp"

namespace collsight {
namespace {

constexpr std::size_t kFewestIterationsInWindow = 24;
constexpr double kWindowGrowth = 4;
/// A job that shows no loop in so many calls has none.
constexpr double kLongestSearch = 16 * kWindowCalls;

}  // namespace

std::vector<TimeSpan> plan_windows(RecordedJob& job, std::span<const TimeSpan> spans) {
  double calls = usual_window_calls(job);
  const double most = most_window_calls(job);
  std::vector<TimeSpan> windows = cut_into_windows(job, spans, calls);
  while (windows.size() > spans.size() && calls < most) {
    // The first and the last may have set-up or a hang.
    const Trace trace = job.read(windows[windows.size() / 2]);
    const std::optional<Loop> loop = find_loop(trace, Matches(trace));
    if (loop ? loop->count() >= kFewestIterationsInWindow : calls >= kLongestSearch) break;
    calls = std::min(most, kWindowGrowth * calls);
    windows = cut_into_windows(job, spans, calls);
  }
  return windows;
}

NewIterations LoopJoiner::add(const Loop& window, bool cut_off) {
  NewIterations fresh{last_end_ ? window.first_steady : 0, window.count() - (cut_off ? 1 : 0), count_};
  const auto middle_of = [&window](std::size_t at) { return window.bounds[at] + window.times[at] / 2; };
  while (fresh.first < fresh.end && middle_of(fresh.first) < last_end_) ++fresh.first;
  fresh.end = std::max(fresh.first, fresh.end);
  if (fresh.first < fresh.end) last_end_ = window.bounds[fresh.end];
  count_ += fresh.end - fresh.first;
  return fresh;
}

}  // namespace collsight
