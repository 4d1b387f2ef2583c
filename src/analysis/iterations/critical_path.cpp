#include "analysis/iterations/critical_path.hpp"

#include <algorithm>

namespace collsight {
namespace {

/// The launch whose start let this one finish.
LaunchPlace last_awaited(const JobGraph& graph, LaunchPlace place) {
  LaunchPlace last = place;
  const Meeting& own = graph.meeting_of(place);
  const auto try_members = [&](const Meeting& meeting) {
    for (std::size_t number = 0; number < meeting.size; ++number) {
      const LaunchPlace other = graph.member(meeting, number);
      if (graph[other].start > graph[last].start) last = other;
    }
  };
  try_members(own);
  for (const std::uint32_t other : graph.awaited(own)) try_members(graph.meetings()[other]);
  return own.holds(graph[place]) ? last : place;
}

}  // namespace

std::vector<PathPart> critical_path(const JobModel& model, std::size_t iteration) {
  const JobGraph& graph = model.graph;
  const Loop& loop = model.loop.value();
  const Nanos begin = loop.bounds[iteration];
  Nanos time = loop.bounds[iteration + 1];
  const std::span<const RankLaunch> own = graph.launches(loop.rank);
  if (own.empty()) return {};
  const auto last = std::ranges::min_element(
      own, {}, [time](const RankLaunch& each) { return std::chrono::abs(each.end - time); });

  std::vector<PathPart> path;
  LaunchPlace place{static_cast<std::uint32_t>(loop.rank), static_cast<std::uint32_t>(last - own.begin())};
  const auto add = [&](Nanos from, std::optional<Collective> function, Role role) {
    from = std::clamp(from, begin, time);
    if (from < time)
      path.push_back({model.trace.ranks[place.rank].rank, from - begin, time - begin, function, role});
    time = from;
  };
  // Errors of the clocks could lead the walk in a circle.
  for (std::size_t left = 2 * graph.meetings().size(); left > 0 && time > begin; --left) {
    const Meeting& meeting = graph.meeting_of(place);
    const LaunchPlace awaited = last_awaited(graph, place);
    add(graph[awaited].start, meeting.op->function, meeting.role);
    place = awaited;
    if (graph[place].held) {
      add(graph.free_from(place), std::nullopt, Role::unknown);
      place = graph.barrier_before(place).last;
    }
    while (graph[place].after_start && graph[place].start > begin) place.at -= graph[place].after;
    add(graph[place].after == 0 ? begin : graph.own_free_from(place), std::nullopt, Role::unknown);
    place.at -= graph[place].after;
  }
  std::ranges::reverse(path);
  return path;
}

}  // namespace collsight
