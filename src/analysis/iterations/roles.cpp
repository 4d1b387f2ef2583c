// What a communicator is for, from its name or from its traffic.
#include <algorithm>
#include <cctype>
#include <set>

#include "analysis/iterations/layout.hpp"
#include "base/stats/summary.hpp"
#include "base/text.hpp"
#include "trace/all_to_all.hpp"

namespace collsight {
namespace {

/// The first that fits decides: Megatron has an EXPERT_DATA_PARALLEL_GROUP and a DATA_PARALLEL_GROUP_WITH_CP.
/// Its groups for gradient norms and tied embeddings span several roles, and have none.
constexpr auto kRoleWords = std::to_array<std::pair<std::string_view, Role>>({
    {"embedding", Role::unknown},
    {"and", Role::unknown},
    {"data", Role::data},
    {"dp", Role::data},
    {"ddp", Role::data},
    {"fsdp", Role::data},
    {"shard", Role::data},
    {"replicate", Role::data},
    {"tensor", Role::tensor},
    {"tp", Role::tensor},
    {"etp", Role::tensor},
    {"pipeline", Role::pipeline},
    {"pipe", Role::pipeline},
    {"pp", Role::pipeline},
    {"expert", Role::expert},
    {"ep", Role::expert},
    {"context", Role::context},
    {"cp", Role::context},
});

/// One member's large collectives in the steady iterations.
struct CommunicatorUse {
  std::map<Collective, std::size_t> calls;
  std::size_t all = 0;
  std::size_t longest_gathering = 0;  ///< All-gathers with no other call between them.
  std::size_t like_the_last = 0;      ///< All-reduces of the size of the one before.
  std::size_t replayed = 0;
  std::set<std::uint64_t> shards;  ///< The counts of its reduce-scatters.
  std::set<std::uint64_t> reduced;
  std::vector<Nanos> longest_gaps;  ///< Between its calls, one for each iteration.

  [[nodiscard]] std::size_t of(Collective function) const {
    return calls.contains(function) ? calls.at(function) : 0;
  }
};

CommunicatorUse use_of(const Communicator& comm, const Loop& loop) {
  CommunicatorUse use{.longest_gaps = std::vector<Nanos>(loop.count())};
  std::size_t gathering = 0;
  const Op* last = nullptr;
  for (const Op& op : comm.members.front().collectives) {
    const std::size_t iteration = loop.at(known(op.start) ? op.start : op.enqueued);
    if (iteration < loop.first_steady || iteration == loop.count() || is_small(op, comm)) continue;
    ++use.calls[op.function];
    ++use.all;
    use.replayed += (op.flags & format::kFromGraph) != 0 ? 1 : 0;
    gathering = op.function == Collective::all_gather ? gathering + 1 : 0;
    use.longest_gathering = std::max(use.longest_gathering, gathering);
    if (op.function == Collective::reduce_scatter) use.shards.insert(op.count);
    if (op.function != Collective::all_reduce) continue;
    use.reduced.insert(op.count);
    if (last != nullptr && last->count == op.count && op.count > 0) ++use.like_the_last;
    if (last != nullptr && last->timed() && op.timed())
      use.longest_gaps[iteration] = std::max(use.longest_gaps[iteration], op.start - last->end);
    last = &op;
  }
  return use;
}

/// Sharded data parallelism gathers all layers before it scatters any gradient. Sequence parallelism gathers
/// and scatters in turn, in every layer.
Role role_of_shards(const CommunicatorUse& use, std::size_t iterations) {
  constexpr std::size_t kFewestInLayers = 4;
  const std::size_t scatters = use.of(Collective::reduce_scatter) / iterations;
  if (scatters < kFewestInLayers || 2 * use.longest_gathering >= scatters + 2) return Role::data;
  return Role::tensor;
}

/// Activations have one size, and are reduced all through an iteration. Gradients are not reduced in the
/// forward pass, which is a third of it.
Role role_of_all_reduces(const CommunicatorUse& use, const Loop& loop, bool beside_data) {
  constexpr double kLeastForwardShare = 0.2;
  const std::size_t iterations = loop.count() - loop.first_steady;
  const std::size_t calls = use.of(Collective::all_reduce);
  const bool in_layers = calls >= 2 * iterations && 2 * use.like_the_last >= calls;
  if (in_layers && (beside_data || 2 * use.replayed >= calls)) return Role::tensor;
  const bool has_forward_pass =
      share(lower_median(use.longest_gaps), lower_median(loop.times)) >= kLeastForwardShare;
  const bool has_several_sizes = 2 * (calls - use.like_the_last) >= 3 * iterations;
  if (!in_layers || (has_forward_pass && has_several_sizes)) return Role::data;
  // Long waits can dwarf the forward pass, but even two layers have more calls than this.
  constexpr std::size_t kFewestInLayers = 4;
  const bool is_unclear =
      has_forward_pass || lower_median(use.longest_gaps) == Nanos{} || calls < kFewestInLayers * iterations;
  return is_unclear ? Role::unknown : Role::tensor;
}

class RoleFinder {
 public:
  RoleFinder(const Trace& trace, const Loop& loop, Layout& layout)
      : trace_(trace), loop_(loop), layout_(layout), iterations_(loop.count() - loop.first_steady) {
    for (std::size_t at = 0; at < trace.communicators.size(); ++at) {
      for (const Member& member : trace.communicators[at].members) {
        if (layout.roles[at] == Role::pipeline && !member.messages.empty())
          message_counts_[member.rank] = member.messages[member.messages.size() / 2].count;
      }
    }
    for (std::size_t at = 0; at < trace.communicators.size(); ++at) {
      const Communicator& comm = trace.communicators[at];
      if (comm.size < 2 || comm.members.empty()) continue;
      CommunicatorUse use = use_of(comm, loop);
      const bool is_open = layout.roles[at] == Role::unknown && !role_named(comm.name) &&
                           2 * use.all >= iterations_ && is_in_one_stage(comm);
      if (is_open || layout.roles[at] == Role::data) settle(at, std::move(use));
    }
  }

  /// A rank has one such group for data. If several could be it, none is known to be.
  void settle_all_reduces() {
    std::map<int, int> candidates;
    std::vector<std::size_t> guessed;
    for (const auto& [at, use] : of_all_reduces_) {
      const std::vector<Member>& members = trace_.communicators[at].members;
      const auto shards = shards_.find(members.front().rank);
      const bool beside_data = shards != shards_.end();
      // Hybrid sharding all-reduces each shard among the replicas.
      if (beside_data && std::ranges::includes(shards->second, use.reduced)) {
        layout_.roles[at] = Role::data;
        continue;
      }
      const Role role =
          reduces_activations(at, use)
              ? Role::tensor
              : role_of_all_reduces(use, loop_, beside_data || has_gradients(members.front().rank, at));
      layout_.roles[at] = role == Role::data && beside_data ? Role::unknown : role;
      layout_.overlapped[at] = role != Role::tensor && use.of(Collective::all_reduce) >= 2 * iterations_;
      if (layout_.roles[at] != Role::data) continue;
      guessed.push_back(at);
      for (const Member& member : members) ++candidates[member.rank];
    }
    for (const std::size_t at : guessed) {
      if (candidates[trace_.communicators[at].members.front().rank] > 1) layout_.roles[at] = Role::unknown;
    }
  }

 private:
  [[nodiscard]] bool is_in_one_stage(const Communicator& comm) const {
    const auto stage_of = [this](const Member& member) {
      return layout_.stage[trace_.index_of(member.rank)];
    };
    return std::ranges::all_of(
        comm.members, [&](const Member& each) { return stage_of(each) == stage_of(comm.members.front()); });
  }

  /// A pipeline sends activations, whole or split among a tensor-parallel group.
  [[nodiscard]] bool reduces_activations(std::size_t at, const CommunicatorUse& use) const {
    const Communicator& comm = trace_.communicators[at];
    const auto sent = message_counts_.find(comm.members.front().rank);
    return sent != message_counts_.end() && sent->second > 0 && use.all >= 2 * iterations_ &&
           (use.reduced.contains(sent->second) || use.reduced.contains(sent->second * comm.members.size()));
  }

  [[nodiscard]] bool has_gradients(int rank, std::size_t except) const {
    const auto found = gradients_.find(rank);
    return found != gradients_.end() && found->second != except;
  }

  void settle(std::size_t at, CommunicatorUse use) {
    Role& role = layout_.roles[at];
    const std::vector<Member>& members = trace_.communicators[at].members;
    const bool is_open = role == Role::unknown;
    if (is_open && use.of(Collective::all_to_all) >= iterations_) {
      role = Role::expert;
    } else if (is_open && use.of(Collective::reduce_scatter) > 0 && use.of(Collective::all_gather) > 0) {
      role = role_of_shards(use, iterations_);
    } else if (is_open && 2 * use.of(Collective::all_reduce) >= use.all) {
      if (!reduces_activations(at, use) && role_of_all_reduces(use, loop_, false) == Role::data) {
        for (const Member& member : members) gradients_[member.rank] = at;
      }
      of_all_reduces_.emplace_back(at, std::move(use));
      return;
    }
    if (role != Role::data) return;
    for (const Member& member : members) shards_[member.rank].insert(use.shards.begin(), use.shards.end());
  }

  const Trace& trace_;
  const Loop& loop_;
  Layout& layout_;
  std::size_t iterations_;
  std::vector<std::pair<std::size_t, CommunicatorUse>> of_all_reduces_;
  std::map<int, std::set<std::uint64_t>> shards_;  ///< For each rank that is known to be in a data group.
  std::map<int, std::uint64_t> message_counts_;    ///< The count of a message in the rank's pipeline.
  std::map<int, std::size_t> gradients_;           ///< A communicator that seems to reduce the rank's.
};

}  // namespace

std::optional<Role> role_named(std::string_view description) {
  std::string words = lowered(description);
  std::ranges::replace_if(
      words, [](unsigned char letter) { return std::isalpha(letter) == 0; }, ' ');
  const auto parts = split(words, ' ');
  for (const auto& [word, role] : kRoleWords) {
    if (std::ranges::count(parts, word) > 0) return role;
  }
  return std::nullopt;
}

Role role_by_messages(const Communicator& comm, Nanos from) {
  constexpr std::size_t kFewestMessages = 4;
  std::size_t messages = 0;
  std::size_t most_peers = 0;
  bool is_ring = true;
  for (const Member& member : comm.members) {
    const std::vector<bool> folded = in_all_to_alls(member, comm.size);
    std::set<int> receivers;
    std::set<int> peers;
    // In a ring, every rank has sent as much as it has received at the end of each exchange.
    std::ptrdiff_t in_flight = 0;
    std::ptrdiff_t least_in_flight = 0;
    std::ptrdiff_t most_in_flight = 0;
    std::ptrdiff_t exchanges = 0;
    const Op* last = nullptr;
    for (const Op& op : member.messages) {
      if (folded[&op - member.messages.data()] || !is_send_or_recv(op.function) || op.peer < 0 ||
          op.peer == member.comm_rank || is_small(op, comm) || op.enqueued < from)
        continue;
      ++messages;
      peers.insert(op.peer);
      if (op.function == Collective::send) receivers.insert(op.peer);
      in_flight += op.function == Collective::send ? 1 : -1;
      least_in_flight = std::min(least_in_flight, in_flight);
      most_in_flight = std::max(most_in_flight, in_flight);
      const bool is_with_last = last != nullptr && last->function != op.function &&
                                (!known(op.start) || !known(last->start) || are_one_launch(*last, op));
      exchanges += is_with_last ? 1 : -1;
      last = &op;
    }
    most_peers = std::max(most_peers, peers.size());
    is_ring &= receivers.size() == 1 && most_in_flight - least_in_flight <= 2 && exchanges >= -2;
  }
  if (messages < kFewestMessages || most_peers > 2) return Role::unknown;
  return is_ring ? Role::context : Role::pipeline;
}

void add_roles_by_collectives(const Trace& trace, const Loop& loop, Layout& layout) {
  RoleFinder(trace, loop, layout).settle_all_reduces();
}

}  // namespace collsight
