#include "analysis/iterations/long_loops.hpp"

#include <cmath>

#include "trace/windows.hpp"

namespace collsight {
namespace {

constexpr double kFewestIterationsInWindow = 24;
/// One rank's calls are searched for the loop: as many as take the memory of a window, within these bounds.
constexpr double kShortestSearch = 4.5 * kWindowCalls;
constexpr double kLongestSearch = 16 * kWindowCalls;
constexpr double kRanksInMemoryOfSearch = 3;
/// A loop that begins after no more calls than this is the job's first.
constexpr double kMostSetUpCalls = kFewestWindowCalls / 2;
constexpr double kMostSkipped = 1e15;

double calls_per_iteration(const Loop& loop, const CallCount& calls) {
  return calls.in({loop.bounds[loop.first_steady], loop.bounds.back()}) /
         static_cast<double>(loop.steady_times().size());
}

double find_calls_per_iteration(RecordedJob& job) {
  const CallCount& calls = job.calls();
  if (job.held_by_all().empty()) return 0;
  const TimeSpan held =
      std::ranges::max(job.held_by_all(), {}, [&calls](const TimeSpan& each) { return calls.in(each); });
  const double calls_of_all = usual_window_calls(job) * static_cast<double>(job.outline().ranks.size());
  const double most =
      std::min(most_window_calls(job) * static_cast<double>(job.outline().ranks.size()),
               std::clamp(calls_of_all / kRanksInMemoryOfSearch, kShortestSearch, kLongestSearch));
  // The beginning and the end may have set-up or a hang.
  const double spare = std::max(0.0, calls.in(held)-most) / 2;
  const Trace trace = job.read_busiest(
      spare == 0 ? held : TimeSpan{calls.after(held.from, spare), calls.after(held.until, -spare)});
  const std::optional<Loop> loop = find_loop(trace, Matches(trace));
  return loop ? calls_per_iteration(*loop, calls) : 0;
}

}  // namespace

WindowPlan plan_windows(RecordedJob& job, std::span<const TimeSpan> spans) {
  const double each = find_calls_per_iteration(job);
  const double calls =
      std::max(usual_window_calls(job), std::min(kFewestIterationsInWindow * each, most_window_calls(job)));
  return {cut_into_windows(job, spans, calls), each};
}

bool is_part_of_iteration(const Loop& loop, const RecordedJob& job, const WindowPlan& plan) {
  return 2 * calls_per_iteration(loop, job.calls()) < plan.calls_per_iteration;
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
