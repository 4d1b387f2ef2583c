// Each call begins after the work that led up to it, and ends as long after the last arrival as it did. The
// method is that of Lin and others, "Understanding Stragglers in Large Model Training Using What-if
// Analysis" (arXiv 2505.05713).
#include "analysis/iterations/replay.hpp"

#include <algorithm>
#include <utility>

namespace collsight {
namespace {

/// All times that it gives are those of the replay.
class Replayer {
 public:
  Replayer(const JobGraph& graph, const Alteration& alteration)
      : graph_(graph),
        alteration_(alteration),
        arrivals_(graph.meetings().size(), kUnknownTime),
        starts_(graph.ranks()) {
    // In this order, nearly all that a meeting needs is known by then.
    for (std::uint32_t meeting = 0; meeting < arrivals_.size(); ++meeting) arrival(meeting);
  }

  Nanos start(LaunchPlace place) {
    if (!starts_[place.rank].empty() && known(starts_[place.rank][place.at]))
      return starts_[place.rank][place.at];
    const RankLaunch& launch = graph_[place];
    if (launch.after == 0 && !launch.held) return launch.start;
    // Errors of the clocks can make launches wait for each other.
    if (depth_ == kDeepest) return launch.start - last_saved_;
    ++depth_;
    const Nanos free = launch.held ? end_of(graph_.barrier_before(place)) : own_free_from(place);
    --depth_;
    const Nanos work = graph_.work(place);
    Nanos time = free + (alteration_.work ? std::max(Nanos{}, alteration_.work(place, work)) : work);
    if (launch.also_only_bounds) time = std::max(time, end({place.rank, place.at - launch.also_after}));
    last_saved_ = launch.start - time;
    if (launch.start_is_followed || !graph_.meeting_of(place).binds) {
      starts_[place.rank].resize(graph_.launches(place.rank).size(), kUnknownTime);
      starts_[place.rank][place.at] = time;
    }
    return time;
  }

  Nanos ready(LaunchPlace place) {
    const RankLaunch& launch = graph_[place];
    const Meeting& meeting = graph_.meetings()[launch.meeting];
    if (!meeting.holds(launch)) return start(place);
    Nanos time = arrival(launch.meeting);
    for (const std::uint32_t other : graph_.awaited(meeting)) time = std::max(time, arrival(other));
    return time;
  }

  Nanos end(LaunchPlace place) {
    const RankLaunch& launch = graph_[place];
    const Meeting& meeting = graph_.meetings()[launch.meeting];
    const Nanos transfer = launch.end - (meeting.holds(launch) ? meeting.ready : launch.start);
    return ready(place) + (alteration_.transfer ? alteration_.transfer(meeting, transfer) : transfer);
  }

  Nanos own_free_from(LaunchPlace place) {
    const RankLaunch& launch = graph_[place];
    if (launch.after == 0) return launch.start;
    const LaunchPlace earlier{place.rank, place.at - launch.after};
    const Nanos time = launch.after_start ? start(earlier) : end(earlier);
    return launch.also_after == 0 || launch.also_only_bounds
               ? time
               : std::max(time, end({place.rank, place.at - launch.also_after}));
  }

  Nanos end_of(const HiddenBarrier& barrier) {
    const auto [end, is_new] =
        barrier_ends_.try_emplace(&barrier, graph_.own_free_from(barrier.last) - last_saved_);
    if (!is_new) return end->second;
    Nanos time = kUnknownTime;
    for (const LaunchPlace place : barrier.awaited) time = std::max(time, own_free_from(place));
    return end->second = time;
  }

 private:
  static constexpr int kDeepest = 256;

  Nanos arrival(std::uint32_t number) {
    if (known(arrivals_[number])) return arrivals_[number];
    const Meeting& meeting = graph_.meetings()[number];
    // What stands meanwhile, if it turns out to wait for itself.
    arrivals_[number] = meeting.arrival - last_saved_;
    Nanos time = kUnknownTime;
    for (std::size_t at = 0; at < meeting.size; ++at)
      time = std::max(time, start(graph_.member(meeting, at)));
    return arrivals_[number] = time;
  }

  const JobGraph& graph_;
  const Alteration& alteration_;
  std::vector<Nanos> arrivals_;             ///< By meeting.
  std::vector<std::vector<Nanos>> starts_;  ///< Only of ranks that have one which is needed again.
  std::map<const HiddenBarrier*, Nanos> barrier_ends_;
  Nanos last_saved_{};
  int depth_ = 0;
};

/// An iteration ends sooner by as much as the launch that ended it does.
std::vector<Nanos> iteration_times(const JobGraph& graph, const Loop& loop, Replayer& replayer) {
  const auto rank = static_cast<std::uint32_t>(loop.rank);
  std::vector<std::optional<LaunchPlace>> last(loop.count());
  for (std::uint32_t at = 0; at < graph.launches(rank).size(); ++at) {
    const Nanos end = graph[{rank, at}].end;
    const std::size_t iteration = loop.at(end - Nanos{1});
    if (iteration < last.size() && (!last[iteration] || graph[*last[iteration]].end <= end))
      last[iteration] = {rank, at};
  }
  std::vector<Nanos> times;
  Nanos saved{};
  for (const std::optional<LaunchPlace>& place : last) {
    const Nanos before = std::exchange(saved, place ? graph[*place].end - replayer.end(*place) : saved);
    times.push_back(loop.times[times.size()] - saved + before);
  }
  return times;
}

/// Follows a rank's launches back from its last, each to the one that held it up.
Nanos waiting_of(const JobGraph& graph, std::uint32_t rank, std::pair<Nanos, Nanos> within,
                 Replayer& replayer) {
  Nanos total{};
  for_each_holdup(graph, rank, [&](LaunchPlace place, bool to_its_end) {
    if (graph[place].end <= within.first || graph[place].end > within.second) return;
    if (to_its_end) total += std::max(Nanos{}, replayer.ready(place) - replayer.start(place));
    if (graph[place].held)
      total += replayer.end_of(graph.barrier_before(place)) - replayer.own_free_from(place);
  });
  return total;
}

}  // namespace

Replayed replay(const JobGraph& graph, const std::optional<Loop>& loop, const Alteration& alteration,
                std::optional<std::size_t> waits_from) {
  Replayer replayer(graph, alteration);
  Replayed replayed{.saved_by_rank = std::vector<Nanos>(graph.ranks())};
  for (std::uint32_t rank = 0; rank < graph.ranks(); ++rank) {
    if (graph.launches(rank).empty()) continue;
    const LaunchPlace last = graph.last_of(rank);
    replayed.saved_by_rank[rank] = graph[last].end - replayer.end(last);
    if (loop && waits_from) {
      replayed.waiting +=
          waiting_of(graph, rank, {loop->bounds[*waits_from], loop->bounds.back()}, replayer) /
          std::ssize(replayed.saved_by_rank);
    }
  }
  if (loop) replayed.times = iteration_times(graph, *loop, replayer);
  return replayed;
}

}  // namespace collsight
