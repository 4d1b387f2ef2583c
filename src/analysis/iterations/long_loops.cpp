#include "analysis/iterations/long_loops.hpp"

#include <cmath>

#include "trace/windows.hpp"

namespace collsight {
namespace {

constexpr std::size_t kFewestIterationsInWindow = 24;
constexpr double kWindowGrowth = 4;
/// A job that shows no loop in so many calls has none.
constexpr double kLongestSearch = 16 * kWindowCalls;

/// A loop that begins after no more calls than this is the job's first.
constexpr double kMostSetUpCalls = kFewestWindowCalls / 2;
constexpr double kMostSkipped = 1e15;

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
  const bool is_at_start = !last_end_ && calls_.at(window.bounds.front()) < kMostSetUpCalls;
  NewIterations fresh{is_at_start ? 0 : window.first_steady, window.count() - (cut_off ? 1 : 0), count_};
  const auto middle_of = [&window](std::size_t at) { return window.bounds[at] + window.times[at] / 2; };
  while (fresh.first < fresh.end && middle_of(fresh.first) < last_end_) ++fresh.first;
  fresh.end = std::max(fresh.first, fresh.end);
  if (fresh.first == fresh.end) return fresh;
  const TimeSpan own{window.bounds[fresh.first], window.bounds[fresh.end]};
  if (const double calls = calls_.in(own); !is_at_start && calls > 0) {
    const double skipped = std::max(0.0, calls_.in({last_end_.value_or(Nanos::min()), own.from}));
    fresh.number += static_cast<std::size_t>(
        std::min(kMostSkipped, std::round(skipped / calls * static_cast<double>(fresh.end - fresh.first))));
  }
  last_end_ = own.until;
  count_ = fresh.number + fresh.end - fresh.first;
  return fresh;
}

}  // namespace collsight
