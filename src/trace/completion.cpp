#include "trace/completion.hpp"

#include <algorithm>

#include "trace/rounds.hpp"

namespace collsight {
namespace {

/// Between CUPTI's clock and the GPU's timer.
constexpr Nanos kKernelSlack = std::chrono::microseconds{50};

void set_true_end(Op& op, Nanos end) {
  op.end = std::max(op.end, end);
  op.flags &= ~kEndsEarly;
}

void reopen(Op& op) {
  op.end = kUnknownTime;
  op.open_channels = std::max<std::uint8_t>(op.open_channels, 1);
}

void join(Op& op, std::span<Transfer> transfers) {
  for (const Transfer& transfer : transfers) {
    if (transfer.sends) continue;
    if (!known(transfer.end)) return reopen(op);
    for (const Step& step : transfer.steps) set_true_end(op, step.flush);
  }
  transfers.front().kernel_end = op.end;
  for (const Transfer& transfer : transfers) op.end = std::max(op.end, transfer.end);
}

/// CollNet's proxy, which NVLS uses between nodes, reports the start of each operation as a receive and then
/// nothing: no step and no stop.
void drop_collnet_transfers(Member& member) {
  std::vector<std::uint32_t> ids;
  for (const Op& op : member.collectives) {
    if (op.algorithm == Algorithm::collnet_direct || op.algorithm == Algorithm::collnet_chain ||
        op.algorithm == Algorithm::nvls) {
      ids.push_back(op.id);
    }
  }
  std::ranges::sort(ids);
  std::erase_if(member.transfers, [&ids](const Transfer& transfer) {
    return transfer.steps.empty() && !known(transfer.end) && std::ranges::binary_search(ids, transfer.op);
  });
}

void take_kernel_ends(std::span<Op> ops, std::span<const GpuActivity* const> kernels) {
  for (std::size_t at = 0; at < ops.size(); ++at) {
    Op& op = ops[at];
    if ((op.flags & kEndsEarly) == 0 || !op.timed()) continue;
    const auto after = std::ranges::upper_bound(kernels, op.start + kKernelSlack, {}, &GpuActivity::start);
    if (after == kernels.begin() || (*std::prev(after))->end + kKernelSlack < op.end) continue;
    // Within one kernel, NCCL waits for all threads between ops.
    const Nanos kernel_end = (*std::prev(after))->end;
    const bool is_last =
        at + 1 == ops.size() || !known(ops[at + 1].start) || ops[at + 1].start + kKernelSlack > kernel_end;
    set_true_end(op, is_last ? kernel_end : op.end);
  }
}

/// Whether the member is known not to have done its part.
bool is_behind(const Trace& trace, const Member& member, const Op* own, const Op& other) {
  if (known(trace.rank(member.rank)->last_drop)) return false;
  if (own != nullptr) return (own->flags & format::kTimed) != 0 && !known(own->end);
  return member.collectives.empty() ? !trace.rank(member.rank)->lost_beginning
                                    : position(member.collectives.back()) < position(other);
}

void bound_round(const Trace& trace, Communicator& comm, Round round) {
  const auto is_early = [](const Op* op) {
    return op != nullptr && (op->flags & kEndsEarly) != 0 && op->timed();
  };
  const auto first_early = std::ranges::find_if(round, is_early);
  if (first_early == round.end()) return;
  const Op& sample = **first_early;
  const auto island = [&](std::size_t at) {
    const std::size_t clock = trace.rank(comm.members[at].rank)->clock;
    return trace.clocks[clock].loose() ? clock : 0;
  };
  std::map<std::size_t, Nanos> latest;
  bool unfinished = false;

  for (std::size_t at = 0; at < round.size(); ++at) {
    unfinished |= is_behind(trace, comm.members[at], round[at], sample);
    Nanos& end = latest.try_emplace(island(at), kUnknownTime).first->second;
    if (round[at] != nullptr) end = std::max(end, comm.members[at].kernel_end(*round[at]));
  }
  for (std::size_t at = 0; at < round.size(); ++at) {
    if (!is_early(round[at])) continue;
    std::vector<Op>& ops = comm.members[at].collectives;
    const auto place = static_cast<std::size_t>(round[at] - ops.data());
    const Nanos next_start = place + 1 < ops.size() ? ops[place + 1].start : kUnknownTime;
    if (unfinished && !known(next_start)) {
      reopen(ops[place]);
    } else {
      const Nanos end = latest[island(at)];
      ops[place].end = std::max(ops[place].end, known(next_start) ? std::min(end, next_start) : end);
    }
  }
}

}  // namespace

void join_transfers(Member& member) {
  if (member.transfers.empty()) return;
  drop_collnet_transfers(member);
  std::ranges::stable_sort(member.transfers, {}, &Transfer::op);
  for (std::vector<Op>* ops : {&member.collectives, &member.messages}) {
    for (Op& op : *ops) {
      const std::span<const Transfer> own = member.transfers_of(op);
      if (!own.empty() && known(op.end))
        join(op, std::span(member.transfers).subspan(own.data() - member.transfers.data(), own.size()));
    }
  }
}

void take_kernel_ends(Trace& trace) {
  std::map<int, std::vector<const GpuActivity*>> kernels;
  for (const Rank& rank : trace.ranks) {
    for (const GpuActivity& activity : rank.activities) {
      if (trace.is_nccl_kernel(activity)) kernels[rank.rank].push_back(&activity);
    }
  }
  for (Communicator& comm : trace.communicators) {
    for (Member& member : comm.members) {
      if (kernels.contains(member.rank)) take_kernel_ends(member.collectives, kernels[member.rank]);
    }
  }
}

void bound_early_ends(Trace& trace) {
  const auto has_early = [](const Member& member) {
    return std::ranges::any_of(member.collectives, [](const Op& op) { return (op.flags & kEndsEarly) != 0; });
  };
  for (Communicator& comm : trace.communicators) {
    if (std::ranges::none_of(comm.members, has_early)) continue;
    for_each_round(comm, [&](Round round) { bound_round(trace, comm, round); });
  }
}

}  // namespace collsight
