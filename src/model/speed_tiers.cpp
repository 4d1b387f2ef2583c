#include "model/speed_tiers.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <optional>

#include "base/stats/summary.hpp"
#include "base/transformed.hpp"

namespace collsight::bench {
namespace {

/// Far more speeds than a fabric and its faults have. It bounds the work on a file of random times.
constexpr std::size_t kMostSpeedSteps = 16;
/// A group may have slow edges, but a chain of fast ones is no group.
constexpr double kFastShareOfAGroup = 2.0 / 3;
/// A pattern with more of its edges missing is another pattern.
constexpr double kMostMissingShare = 1.0 / 3;

using TimedEdges = std::span<const TimedEdge>;

/// The last time before each gap.
std::vector<double> times_before_gaps(TimedEdges edges, double gap) {
  std::vector<double> times = transformed(edges, &TimedEdge::time_us);
  std::ranges::sort(times);
  std::vector<double> lasts;
  for (std::size_t at = 1; at < times.size() && lasts.size() < kMostSpeedSteps; ++at) {
    if (times[at] > gap * times[at - 1]) lasts.push_back(times[at - 1]);
  }
  return lasts;
}

std::ptrdiff_t count_groups(const NodeGroups& groups) {
  return std::ranges::count_if(groups.size, [](int size) { return size > 1; });
}

std::optional<NodeGroups> groups_within(int nodes, TimedEdges edges, double slowest_us) {
  NodeGroups groups{slowest_us, 0, std::vector<int>(nodes), std::vector<int>(nodes)};
  std::vector<int>& of = groups.of;
  std::iota(of.begin(), of.end(), 0);
  const auto root = [&of](int node) {
    while (of[node] != node) node = of[node] = of[of[node]];
    return node;
  };
  std::vector<double> fast;
  for (const TimedEdge& edge : edges) {
    if (edge.time_us > slowest_us) continue;
    const int joined = root(edge.one);
    of[root(edge.other)] = joined;
    fast.push_back(edge.time_us);
  }
  for (int node = 0; node < nodes; ++node) {
    of[node] = root(node);
    ++groups.size[of[node]];
  }
  std::vector<double> between;
  for (const TimedEdge& edge : edges) {
    if (!groups.joins(edge.one, edge.other)) between.push_back(edge.time_us);
  }
  const auto within = static_cast<double>(edges.size() - between.size());
  if (count_groups(groups) < 2 || static_cast<double>(fast.size()) < kFastShareOfAGroup * within)
    return std::nullopt;
  groups.step = lower_median(between) / lower_median(fast);
  return groups;
}

/// Adds the few edges that give every node as many fast ones as the best has. None if there are no such
/// edges.
std::optional<std::vector<bool>> made_regular(int nodes, TimedEdges edges, std::vector<bool> fast,
                                              double slowest_us) {
  std::vector<int> degrees(nodes);
  std::map<int, int> at_distance;
  std::vector<std::size_t> others;
  for (std::size_t at = 0; at < edges.size(); ++at) {
    if (!fast[at]) {
      others.push_back(at);
      continue;
    }
    ++degrees[edges[at].one];
    ++degrees[edges[at].other];
    ++at_distance[edges[at].one ^ edges[at].other];
  }
  const int most = std::ranges::max(degrees);
  // First those of the node that lacks most, and then those that lie as the fast ones do.
  std::ranges::stable_sort(others, {}, [&](std::size_t at) {
    const TimedEdge& edge = edges[at];
    return std::pair(degrees[edge.one] + degrees[edge.other], -at_distance[edge.one ^ edge.other]);
  });
  std::vector<double> added;
  for (const std::size_t at : others) {
    const TimedEdge& edge = edges[at];
    if (degrees[edge.one] == most || degrees[edge.other] == most) continue;
    ++degrees[edge.one];
    ++degrees[edge.other];
    fast[at] = true;
    added.push_back(edge.time_us);
  }
  const bool few = static_cast<double>(added.size()) <= kMostMissingShare * most * nodes / 2 ||
                   (added.size() == 1 && added.front() >= kBridgeOverPcie * slowest_us);
  return few && std::ranges::min(degrees) == most ? std::optional(std::move(fast)) : std::nullopt;
}

}  // namespace

std::vector<NodeGroups> find_node_groups(int nodes, TimedEdges edges, double gap) {
  std::vector<NodeGroups> all;
  for (const double slowest_us : times_before_gaps(edges, gap)) {
    std::optional<NodeGroups> groups = groups_within(nodes, edges, slowest_us);
    if (!groups) continue;
    // The same groups have only gained their slow members.
    if (!all.empty() && count_groups(all.back()) <= count_groups(*groups)) all.pop_back();
    all.push_back(*std::move(groups));
  }
  return all;
}

std::vector<int> find_tiers(int nodes, TimedEdges edges, double gap) {
  const std::vector<NodeGroups> all_groups = find_node_groups(nodes, edges, gap);
  std::vector<int> tiers(edges.size());
  int last = 0;
  for (const double slowest_us : times_before_gaps(edges, gap)) {
    std::vector<bool> fast(edges.size());
    for (std::size_t at = 0; at < edges.size(); ++at)
      fast[at] = tiers[at] < last || edges[at].time_us <= slowest_us;
    const auto groups = std::ranges::find(all_groups, slowest_us, &NodeGroups::slowest_us);
    std::optional<std::vector<bool>> tier;
    if (groups == all_groups.end() || std::ranges::count(groups->size, 1) > 0)
      tier = made_regular(nodes, edges, std::move(fast), slowest_us);
    if (!tier && groups != all_groups.end())
      tier = transformed(edges, [&](const TimedEdge& edge) { return groups->joins(edge.one, edge.other); });
    if (!tier) continue;
    for (std::size_t at = 0; at < edges.size(); ++at) tiers[at] += tiers[at] == last && !(*tier)[at] ? 1 : 0;
    ++last;
  }
  return tiers;
}

}  // namespace collsight::bench
