#include "trace/windows.hpp"

#include <cmath>

namespace collsight {
namespace {

/// Of the files, in one window. They take about two thirds of that in memory.
constexpr double kMostWindowBytes = 2048.0 * (1U << 20U);
constexpr double kUsualWindowBytesPerRank = 32 << 20U;
/// With a few ranks, smaller windows would save little beside the program's own size.
constexpr double kFewestCallsOfAllRanks = 8 * kWindowCalls;
/// So few cannot be spared a cut.
constexpr double kLastWindowSlack = 1.5;
constexpr double kOverlapShare = 1.0 / 6;

}  // namespace

double most_window_calls(const RecordedJob& job) {
  return std::max(kFewestWindowCalls, kMostWindowBytes / std::max(job.bytes_per_call(), 1.0));
}

double usual_window_calls(const RecordedJob& job) {
  const auto ranks = static_cast<double>(std::max<std::size_t>(job.outline().ranks.size(), 1));
  const double fitting =
      std::min(kMostWindowBytes, ranks * kUsualWindowBytesPerRank) / std::max(job.bytes_per_call(), 1.0);
  return std::max(kFewestWindowCalls,
                  std::min(fitting, std::max(kWindowCalls, kFewestCallsOfAllRanks / ranks)));
}

bool fits_one_window(const RecordedJob& job) {
  return job.held_by_all() == TimeSpans(1) && job.calls().in({}) < kLastWindowSlack * usual_window_calls(job);
}

std::vector<TimeSpan> cut_into_windows(const RecordedJob& job, std::span<const TimeSpan> spans,
                                       double calls) {
  // A damaged summary can claim any number of calls, but a call takes some of the files' bytes.
  constexpr double kFewestBytesOfCall = 16;
  calls *= std::max(1.0, kFewestBytesOfCall / std::max(job.bytes_per_call(), 1e-9));
  std::vector<TimeSpan> windows;
  for (const TimeSpan& span : spans) {
    const double all = job.calls().in(span);
    const std::int64_t parts = std::llround(all / calls);
    windows.push_back(span);
    for (std::int64_t part = 1; part < parts; ++part) {
      const Nanos cut =
          job.calls().after(span.from, all * static_cast<double>(part) / static_cast<double>(parts));
      if (cut <= windows.back().from || cut >= span.until) continue;
      windows.back().until = cut;
      windows.push_back({cut, span.until});
    }
  }
  return windows;
}

TimeSpan with_overlap(const RecordedJob& job, const TimeSpan& window, std::span<const TimeSpan> held) {
  const auto own =
      std::ranges::find_if(held, [&window](const TimeSpan& each) { return each.holds(window.from); });
  if (own == held.end()) return window;
  const Nanos earlier = job.calls().after(window.from, -kOverlapShare * job.calls().in(window)-1);
  return {std::clamp(earlier, own->from, window.from), window.until};
}

TimeSpan span_around(const summary::Anomaly& anomaly, const CallCount& calls, double most) {
  const double margin = std::min(most, kWindowCalls) / 3;
  const Nanos until = calls.after(Nanos{anomaly.until_ns}, 2 * margin);
  // If the onset is not known closely enough, what follows it says most.
  return {std::max(calls.after(Nanos{anomaly.from_ns}, -margin), calls.after(until, -most)), until};
}

}  // namespace collsight
