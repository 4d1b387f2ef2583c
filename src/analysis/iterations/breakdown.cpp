#include "analysis/iterations/breakdown.hpp"

#include <algorithm>
#include <numeric>

#include "analysis/matching/spans.hpp"
#include "base/parallel.hpp"

namespace collsight {
namespace {

/// Visits a rank's launches that belong to the range's iterations.
template <class Visit>
void for_each_launch(const JobModel& model, std::size_t rank, IterationRange range, const Visit& visit) {
  const std::span<const RankLaunch> launches = model.graph.launches(rank);
  for (std::uint32_t at = 1; at < launches.size(); ++at) {
    const std::size_t iteration = model.graph.meetings()[launches[at].meeting].iteration;
    if (range.holds(iteration)) visit(LaunchPlace{static_cast<std::uint32_t>(rank), at}, iteration);
  }
}

/// Each moment from a launch's start to the next stretch of work belongs to the launch that ended last.
Breakdown break_down_rank(const JobModel& model, std::uint32_t rank, Nanos from, Nanos to) {
  const JobGraph& graph = model.graph;
  const std::span<const RankLaunch> launches = graph.launches(rank);
  const Spans compute = compute_spans(model.trace, model.trace.ranks[rank]);
  const auto exposed = [&](Nanos first, Nanos last) {
    first = std::clamp(first, from, to);
    last = std::clamp(last, first, to);
    return last - first - (compute.empty() ? Nanos{} : compute.within(first, last));
  };
  Breakdown sum;
  for (std::uint32_t at = 1; at <= launches.size(); ++at) {
    if (at < launches.size() && launches[at].held)
      sum.waiting += exposed(graph.own_free_from({rank, at}), graph.free_from({rank, at}));
    const std::uint32_t after = at == launches.size() ? 1 : launches[at].after;
    const RankLaunch& held_by = launches[at - std::max(1U, after)];
    if (after == 0 || held_by.end < from) continue;
    const Nanos began = launches[at - 1].start;
    if (began > to) break;
    const Nanos ready = std::max(began, graph.waited_until(held_by));
    const Nanos waiting = exposed(began, ready);
    const Nanos moving = exposed(ready, held_by.end);
    sum.waiting += waiting;
    sum.communication.at(static_cast<std::size_t>(graph.meetings()[held_by.meeting].role)) += moving;
    if (compute.empty() && at < launches.size() && model.work.follows_background({rank, at}))
      sum.may_overlap += waiting + moving;
  }
  return sum;
}

}  // namespace

Nanos Breakdown::all_communication() const {
  return std::accumulate(communication.begin(), communication.end(), Nanos{});
}

void Breakdown::add(const Breakdown& other, std::int64_t whole, std::int64_t parts) {
  for (const auto part : {&Breakdown::total, &Breakdown::work, &Breakdown::waiting, &Breakdown::bubble,
                          &Breakdown::unseen, &Breakdown::may_overlap})
    this->*part += other.*part / whole * parts;
  for (std::size_t role = 0; role < communication.size(); ++role)
    communication.at(role) += other.communication.at(role) / whole * parts;
}

Breakdown break_down(const JobModel& model, IterationRange range) {
  const Loop& loop = model.loop.value();
  std::vector<Breakdown> by_rank(model.graph.ranks());
  for_each_index(by_rank.size(), [&](std::size_t rank) {
    by_rank[rank] = break_down_rank(model, static_cast<std::uint32_t>(rank), loop.bounds[range.first],
                                    loop.bounds[range.end]);
  });
  Breakdown mean{.total = (loop.bounds[range.end] - loop.bounds[range.first]) / range.size()};
  for (const Breakdown& own : by_rank) mean.add(own, std::ssize(by_rank) * range.size());
  const Nanos outside = mean.total - mean.waiting - mean.all_communication();
  mean.unseen =
      std::min(outside, scaled(mean.total, share(model.unseen.unsampled(), model.unseen.run_time())));
  mean.work = outside - mean.unseen;
  return mean;
}

std::vector<RankLoad> loads_of(const JobModel& model, IterationRange range) {
  std::vector<RankLoad> loads(model.graph.ranks());
  for_each_index(loads.size(), [&](std::size_t rank) {
    RankLoad sum;
    std::vector<Nanos> longest(range.end - range.first);
    for_each_launch(model, rank, range, [&](LaunchPlace place, std::size_t iteration) {
      const Nanos work = model.graph.work(place);
      sum.work += work;
      sum.excess += work - model.work.peers_of(place).seen.usual_beside(work);
      ++sum.launches;
      longest[iteration - range.first] = std::max(longest[iteration - range.first], work);
    });
    loads[rank] = {sum.work / range.size(),
                   std::accumulate(longest.begin(), longest.end(), Nanos{}) / range.size(),
                   sum.excess / range.size(), sum.launches / static_cast<double>(range.size())};
  });
  return loads;
}

std::vector<Imbalance> imbalances_of(const JobModel& model, IterationRange range) {
  const std::size_t count = range.end - range.first;
  std::vector<Nanos> among_peers(count);
  for (const PeerWork& peers : model.work.all()) {
    if (peers.compared && range.holds(peers.iteration))
      among_peers[peers.iteration - range.first] += peers.seen.most - peers.seen.low;
  }
  std::vector<Imbalance> most(count, {kUnknownTime});
  std::vector<Nanos> sums(count);
  for (std::size_t rank = 0; rank < model.graph.ranks(); ++rank) {
    std::vector<Nanos> own(count);
    for_each_launch(model, rank, range, [&](LaunchPlace place, std::size_t iteration) {
      own[iteration - range.first] += model.graph.work(place);
    });
    const Nanos mean = std::accumulate(own.begin(), own.end(), Nanos{}) / range.size();
    for (std::size_t at = 0; at < count; ++at) {
      sums[at] += own[at] - mean;
      if (own[at] - mean > most[at].time) most[at] = {own[at] - mean, rank};
    }
  }
  const auto others = std::max<std::int64_t>(1, static_cast<std::int64_t>(model.graph.ranks()) - 1);
  for (std::size_t at = 0; at < count; ++at) {
    most[at].time -= (sums[at] - most[at].time) / others;
    most[at].among_peers = among_peers[at];
  }
  return most;
}

}  // namespace collsight
