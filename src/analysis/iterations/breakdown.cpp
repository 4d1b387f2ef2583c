#include "analysis/iterations/breakdown.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "analysis/matching/spans.hpp"
#include "base/parallel.hpp"
#include "base/stats/spread.hpp"
#include "base/stats/summary.hpp"

namespace collsight {
namespace {

/// Visits a rank's launches that belong to the range's iterations.
template <class Visit>
void for_each_launch(const JobModel& model, std::size_t rank, IterationRange range, const Visit& visit) {
  const std::span<const RankLaunch> launches = model.graph.launches(rank);
  for (std::uint32_t at = 1; at < launches.size(); ++at) {
    const std::size_t iteration = model.graph.meetings()[launches[at].meeting].iteration;
    if (range.holds(iteration) && !launches[at].beside)
      visit(LaunchPlace{static_cast<std::uint32_t>(rank), at}, iteration);
  }
}

Breakdown break_down_rank(const JobModel& model, std::uint32_t rank, const Spans& counted) {
  const JobGraph& graph = model.graph;
  const Spans compute = compute_spans(model.trace, model.trace.ranks[rank]);
  const auto exposed = [&](Nanos first, Nanos last) {
    const Nanos time = last > first ? counted.within(first, last) : Nanos{};
    return time == Nanos{} || compute.empty() ? time : time - std::min(time, compute.within(first, last));
  };
  Breakdown sum;
  bool may_overlap = false;
  for_each_holdup(graph, rank, [&](LaunchPlace place, bool to_its_end) {
    const RankLaunch& launch = graph[place];
    if (launch.held) sum.waiting += exposed(graph.own_free_from(place), graph.free_from(place));
    const Nanos waiting = to_its_end ? exposed(launch.start, graph.waited_until(launch)) : Nanos{};
    const Nanos moving = to_its_end ? exposed(graph.waited_until(launch), launch.end) : Nanos{};
    sum.waiting += waiting;
    sum.communication.at(static_cast<std::size_t>(graph.meetings()[launch.meeting].role)) += moving;
    if (may_overlap) sum.may_overlap += waiting + moving;
    may_overlap = compute.empty() && model.work.follows_background(place);
  });
  return sum;
}

}  // namespace

Nanos Breakdown::all_communication() const {
  return std::accumulate(communication.begin(), communication.end(), Nanos{});
}

void Breakdown::add(const Breakdown& other, std::int64_t among) {
  for (const auto part : {&Breakdown::total, &Breakdown::work, &Breakdown::waiting, &Breakdown::bubble,
                          &Breakdown::unseen, &Breakdown::may_overlap})
    this->*part += other.*part / among;
  for (std::size_t role = 0; role < communication.size(); ++role)
    communication.at(role) += other.communication.at(role) / among;
}

Breakdown break_down(const JobModel& model, IterationRange range) {
  const Loop& loop = model.loop.value();
  Spans counted;
  for (std::size_t at = range.first; at < range.end; ++at) {
    if (range.holds(at)) counted.add(loop.bounds[at], loop.bounds[at + 1]);
  }
  counted.merge();
  std::vector<Breakdown> by_rank(model.graph.ranks());
  for_each_index(by_rank.size(), [&](std::size_t rank) {
    by_rank[rank] = break_down_rank(model, static_cast<std::uint32_t>(rank), counted);
  });
  Breakdown mean{.total = counted.total() / range.size()};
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
    RankLoad& load = loads[rank];
    std::vector<Nanos> longest(range.end - range.first);
    std::vector<Nanos> excesses(longest.size());
    for_each_launch(model, rank, range, [&](LaunchPlace place, std::size_t iteration) {
      const PeerWork& peers = model.work.peers_of(place);
      const Nanos work = model.graph.work(place);
      const Nanos with_hidden = work + model.work.hidden(place);
      load.work += work;
      load.with_hidden += with_hidden;
      load.excess += work - peers.seen.usual_beside(work);
      ++load.launches;
      excesses[iteration - range.first] += with_hidden - peers.whole.mean;
      longest[iteration - range.first] = std::max(longest[iteration - range.first], work);
    });
    load.longest = std::accumulate(longest.begin(), longest.end(), Nanos{});
    load.sure_excess = std::accumulate(excesses.begin(), excesses.end(), Nanos{});
    std::vector<double> counted;
    for (std::size_t at = range.first; at < range.end; ++at) {
      if (range.holds(at)) counted.push_back(to_us(excesses[at - range.first]));
    }
    if (counted.size() > 1)
      load.excess_error = from_us(std::sqrt(variance(counted) / static_cast<double>(counted.size())));
    for (Nanos* sum : {&load.work, &load.with_hidden, &load.excess, &load.sure_excess, &load.longest})
      *sum /= range.size();
    load.launches /= static_cast<double>(range.size());
  });
  return loads;
}

Nanos unpaused_time(const JobModel& model, std::vector<Nanos> times) {
  if (std::cmp_less(model.layout.stages, model.graph.ranks()) || times.empty())
    return lower_median(std::move(times));
  const auto quartile = times.begin() + (std::ssize(times) - 1) / 4;
  std::ranges::nth_element(times, quartile);
  return *quartile;
}

std::vector<Imbalance> imbalances_of(const JobModel& model, IterationRange range) {
  const std::size_t count = range.end - range.first;
  std::vector<Nanos> among_peers(count);
  for (const PeerWork& peers : model.work.all()) {
    if (peers.compared && range.holds(peers.iteration))
      among_peers[peers.iteration - range.first] += peers.seen.most - peers.seen.least;
  }
  std::vector<Imbalance> most(count, {kUnknownTime});
  std::vector<Nanos> sums(count);
  for (std::size_t rank = 0; rank < model.graph.ranks(); ++rank) {
    std::vector<Nanos> own(count);
    for_each_launch(model, rank, range, [&](LaunchPlace place, std::size_t iteration) {
      own[iteration - range.first] += model.graph.work(place);
    });
    const Nanos usual = unpaused_time(model, own);
    for (std::size_t at = 0; at < count; ++at) {
      sums[at] += own[at] - usual;
      if (own[at] - usual > most[at].time) most[at] = {own[at] - usual, rank};
    }
  }
  std::vector<Imbalance> held;
  const auto others = std::max<std::int64_t>(1, static_cast<std::int64_t>(model.graph.ranks()) - 1);
  for (std::size_t at = 0; at < count; ++at) {
    most[at].time -= (sums[at] - most[at].time) / others;
    most[at].among_peers = among_peers[at];
    most[at].iteration = range.first + at;
    if (range.holds(range.first + at)) held.push_back(most[at]);
  }
  return held;
}

}  // namespace collsight
