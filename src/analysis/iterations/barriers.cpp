#include "analysis/iterations/barriers.hpp"

#include <algorithm>

namespace collsight {
namespace {

/// Less is not worth telling from work.
constexpr Nanos kLeastBarrierWait = std::chrono::milliseconds{5};
/// The ranks' starts are this many times closer than the times at which they became free. Two ranks are often
/// that close by chance, so they must be closer.
constexpr int kCloserAmongMany = 10;
constexpr int kCloserInAPair = 50;

template <class Time>
Nanos range_of(std::span<const LaunchPlace> places, const Time& time_of) {
  const auto [first, last] = std::ranges::minmax(places, {}, time_of);
  return time_of(last) - time_of(first);
}

}  // namespace

void find_barrier(std::span<const LaunchPlace> places, JobGraph& graph) {
  const auto start_of = [&graph](LaunchPlace place) { return graph[place].start; };
  const auto free_of = [&graph](LaunchPlace place) { return graph.free_from(place); };
  if (places.size() < 2 || range_of(places, free_of) < kLeastBarrierWait) return;
  // A few ranks may have more to do after the barrier, such as writing a log.
  std::vector<LaunchPlace> by_start(places.begin(), places.end());
  std::ranges::sort(by_start, {}, start_of);
  const auto together = std::span(by_start).first(places.size() - places.size() / 4);
  const Nanos first = start_of(together.front());
  std::vector<LaunchPlace> awaited;
  std::ranges::copy_if(places, std::back_inserter(awaited),
                       [&](LaunchPlace place) { return graph[place].after > 0 && free_of(place) <= first; });
  if (awaited.empty()) return;
  const Nanos released = free_of(std::ranges::max(awaited, {}, free_of));
  const Nanos spread = range_of(together, free_of);
  const Nanos wait = released - free_of(std::ranges::min(together, {}, free_of));
  const int closer = together.size() == 2 ? kCloserInAPair : kCloserAmongMany;
  const bool drawn_together = spread >= kLeastBarrierWait && closer * range_of(together, start_of) <= spread;
  const bool follow_the_last =
      wait >= kLeastBarrierWait && kCloserInAPair * (start_of(together.back()) - released) <= wait;
  if (!drawn_together && !follow_the_last) return;
  std::vector<LaunchPlace> held = awaited;
  std::erase_if(held, [&](LaunchPlace place) {
    return start_of(place) > start_of(together.back()) + wait / kCloserInAPair;
  });
  if (held.size() > 1) graph.add_barrier(awaited, held);
}

void find_barriers_across_stages(JobGraph& graph) {
  for (const Meeting& meeting : graph.meetings()) {
    if (meeting.match == nullptr || meeting.size != 1 || meeting.awaits != 1) continue;
    const Meeting& other = graph.meetings()[graph.awaited(meeting).front()];
    if (&other > &meeting && other.size == 1)
      find_barrier(std::array{graph.member(meeting, 0), graph.member(other, 0)}, graph);
  }
}

}  // namespace collsight
