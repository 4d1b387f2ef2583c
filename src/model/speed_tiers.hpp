// Reads from times alone how GPUs or hosts are wired. A difference in speed is taken for design where it is
// regular, as between racks or bridged pairs, and never where one node or one pair stands out.
#pragma once

#include <span>
#include <vector>

namespace collsight::bench {

/// A PCIe switch does not make a pair this much faster than the others, and a bridge does.
constexpr double kBridgeOverPcie = 2.5;

/// The time between two nodes, in either direction.
struct TimedEdge {
  int one = 0;
  int other = 0;
  double time_us = 0;
};

/// Nodes that are faster to each other than to the rest, in at least two groups of two or more.
struct NodeGroups {
  double slowest_us = 0;  ///< Of the edges that join them.
  double step = 0;        ///< How many times as long the other edges take, by their medians.
  std::vector<int> of;    ///< Each node's group, by one of its members.
  std::vector<int> size;  ///< By group.

  [[nodiscard]] int group(int node) const { return of[static_cast<std::size_t>(node)]; }
  [[nodiscard]] int size_around(int node) const { return size[static_cast<std::size_t>(group(node))]; }
  [[nodiscard]] bool joins(int one, int other) const { return group(one) == group(other); }
};

/// The finest first. Times are alike unless a factor of `gap` lies between them with no time in it.
std::vector<NodeGroups> find_node_groups(int nodes, std::span<const TimedEdge> edges, double gap);

/// For each edge among one host's GPUs, the tier to which it belongs by design, from 0 for the fastest. A
/// broken bridge is in the tier of the sound ones.
std::vector<int> find_tiers(int nodes, std::span<const TimedEdge> edges, double gap);

}  // namespace collsight::bench
