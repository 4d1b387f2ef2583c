#include "probes/nccl/stamps/replays.hpp"

#include "probes/nccl/detail.hpp"
#include "probes/writer/cursor.hpp"

namespace collsight::stamps {
namespace {

/// Nothing says when a graph is destroyed, so this bounds the memory of a job that captures for ever. A large
/// inference server captures some ten thousand.
constexpr std::size_t kMostCapturedOps = 1U << 18U;

}  // namespace

std::uint32_t Replays::add_graph(std::uint32_t comm, std::uint64_t comm_id) {
  graphs_.push_back({comm_id, &counts_[comm]});
  return static_cast<std::uint32_t>(graphs_.size());
}

std::uint32_t Replays::next_site() const {
  return ops_ < kMostCapturedOps ? static_cast<std::uint32_t>(sites_.size() + 1) : 0;
}

void Replays::add_kernel(std::uint32_t graph, std::span<const format::OpRecord> ops, bool stamped) {
  Graph& into = graphs_[graph - 1];
  into.ops.insert(into.ops.end(), ops.begin(), ops.end());
  ops_ += ops.size();
  if (!ops.empty() || into.launches.empty())
    into.launches.push_back({static_cast<std::uint32_t>(ops.size()), stamped});
  if (!stamped) return;
  sites_.push_back({graph, static_cast<std::uint32_t>(into.launches.size() - 1)});
  if (into.first_site == 0) into.first_site = static_cast<std::uint32_t>(sites_.size());
}

void Replays::record_replay(Graph& graph) {
  // The reader knows the ops of one replay by their common time.
  const std::uint64_t now = record::ticks();
  const bool timed = nccl::at_least(format::Level::launches);
  auto next = graph.ops.begin();
  for (Launch& launch : graph.launches) {
    const bool wanted = launch.stamped && timed && nccl::is_sampled(graph.comm_id, graph.counts->collectives);
    launch.id = wanted ? record::next_id() : 0;
    for (format::OpRecord op : std::span(next, launch.ops)) {
      op.id = record::next_id();
      op.order = graph.counts->collectives;
      if ((op.flags & format::kUnnumbered) == 0) {
        ++graph.counts->collectives;
        if (op.function < nccl::kFunctions.size()) op.seq = graph.counts->by_function[op.function]++;
      }
      record::append(op, now);
      if (wanted) record::append(format::LaunchedOp{op.id, launch.id}, now);
    }
    next += launch.ops;
  }
}

std::uint32_t Replays::reach(std::uint32_t site) {
  if (count_lost_ || site == 0 || site > sites_.size()) {
    record::count_dropped(1);
    return 0;
  }
  Graph& graph = graphs_[sites_[site - 1].graph - 1];
  if (site == graph.first_site) record_replay(graph);
  return graph.launches[sites_[site - 1].launch].id;
}

}  // namespace collsight::stamps
