#include "analysis/iterations/layout.hpp"

#include <algorithm>
#include <set>

#include "analysis/iterations/disjoint_sets.hpp"

namespace collsight {
namespace {

/// The ranks that pipeline communicators join, each set rising. Frameworks number stages as they do ranks.
std::vector<std::vector<std::size_t>> find_pipelines(const Trace& trace, const Layout& layout, Nanos from) {
  DisjointSets joined(trace.ranks.size());
  for (std::size_t at = 0; at < trace.communicators.size(); ++at) {
    const Communicator& comm = trace.communicators[at];
    if (layout.roles[at] != Role::pipeline) continue;
    // One communicator, such as the whole job's, may carry several pipelines.
    for (const Member& member : comm.members) {
      std::set<int> peers;
      for (const Op& op : member.messages) {
        if (op.function == Collective::send && !is_small(op, comm) && op.enqueued >= from)
          peers.insert(op.peer);
      }
      for (const int peer : peers) {
        if (const std::optional<int> rank = comm.job_rank(peer))
          joined.join(trace.index_of(member.rank), trace.index_of(*rank));
      }
    }
  }
  std::vector<std::vector<std::size_t>> pipelines(trace.ranks.size());
  for (std::size_t rank = 0; rank < trace.ranks.size(); ++rank)
    pipelines[joined.leader(rank)].push_back(rank);
  std::erase_if(pipelines, [](const auto& ranks) { return ranks.empty(); });
  return pipelines;
}

/// Pipelines of unequal length lack a rank, whose stage is unknown. Then no rank's can be trusted, and each
/// is held only against those that share a collective with it.
void add_stages(const Trace& trace, Nanos from, Layout& layout) {
  const std::vector<std::vector<std::size_t>> pipelines = find_pipelines(trace, layout, from);
  const auto has_other_length = [&](const auto& ranks) { return ranks.size() != pipelines.front().size(); };
  if (pipelines.empty() || std::ranges::any_of(pipelines, has_other_length)) return;
  layout.stages = static_cast<int>(pipelines.front().size());
  for (const std::vector<std::size_t>& ranks : pipelines) {
    for (std::size_t at = 0; at < ranks.size(); ++at) layout.stage[ranks[at]] = static_cast<int>(at);
  }
}

}  // namespace

std::vector<std::size_t> Layout::ranks_of(int one_stage) const {
  std::vector<std::size_t> ranks;
  for (std::size_t rank = 0; rank < stage.size(); ++rank) {
    if (stage[rank] == one_stage) ranks.push_back(rank);
  }
  return ranks;
}

Layout find_layout(const Trace& trace, const std::optional<Loop>& loop) {
  Layout layout{.overlapped = std::vector<bool>(trace.communicators.size()),
                .stage = std::vector<int>(trace.ranks.size())};
  const Nanos from = loop ? loop->bounds[loop->first_steady] : kUnknownTime;
  for (const Communicator& comm : trace.communicators) {
    const std::optional<Role> named = role_named(comm.name);
    layout.roles.push_back(named ? *named : role_by_messages(comm, from));
  }
  add_stages(trace, from, layout);
  if (loop) add_roles_by_collectives(trace, *loop, layout);
  for (std::size_t at = 0; at < layout.roles.size(); ++at)
    layout.overlapped[at] =
        layout.overlapped[at] || layout.roles[at] == Role::data || layout.roles[at] == Role::context;
  return layout;
}

}  // namespace collsight
