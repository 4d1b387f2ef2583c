#include "trace/trace.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "trace/imported_ops.hpp"
#include "trace/replays.hpp"

namespace collsight {

std::span<const Transfer> Member::transfers_of(const Op& op) const {
  if (op.of_messages) return {};
  return std::ranges::equal_range(transfers, op.id, {}, &Transfer::op);
}

const Member* Communicator::member(int comm_rank) const {
  const auto found = std::ranges::lower_bound(members, comm_rank, {}, &Member::comm_rank);
  return found != members.end() && found->comm_rank == comm_rank ? &*found : nullptr;
}

std::optional<int> Communicator::job_rank(int comm_rank) const {
  const Member* recorded = member(comm_rank);
  return recorded != nullptr ? std::optional(recorded->rank) : std::nullopt;
}

const Rank* Trace::rank(int number) const {
  const auto place = static_cast<std::size_t>(number);
  if (place < ranks.size() && ranks[place].rank == number) return &ranks[place];
  const auto found = std::ranges::lower_bound(ranks, number, {}, &Rank::rank);
  return found != ranks.end() && found->rank == number ? &*found : nullptr;
}

std::vector<int> Trace::missing_ranks() const {
  std::vector<int> missing;
  for (int number = 0; number < world; ++number) {
    if (rank(number) == nullptr) missing.push_back(number);
  }
  return missing;
}

bool is_nccl_kernel_name(std::string_view name) {
  const auto has = [name](const char* part) { return name.find(part) != std::string_view::npos; };
  // NCCL before 2.8 has names such as ncclAllReduceRingLLKernel_sum_f32.
  return (has("nccl") && (has("Kernel") || has("ncclSymk"))) || has("rcclGenericKernel") ||
         has("mscclKernel");
}

bool Trace::is_nccl_kernel(const GpuActivity& activity) const {
  return activity.kind == format::Activity::kernel && is_nccl_kernel_name(names[activity.name]);
}

std::optional<Nanos> clock_error(const Trace& trace, const Rank& a, const Rank& b) {
  if (a.clock == b.clock) return Nanos{};
  const std::optional<Nanos> first = trace.clocks[a.clock].error;
  const std::optional<Nanos> second = trace.clocks[b.clock].error;
  return first && second ? std::optional(*first + *second) : std::nullopt;
}

Nanos Trace::end() const {
  Nanos last{};
  for (const Rank& each : ranks) last = std::max(last, each.last_seen);
  return last;
}

std::optional<Bytes> size_of(const Op& op, const Communicator& comm) {
  if ((op.flags & kCountIsSize) != 0) return op.count;
  return total_size(op.function, op.count, op.type, comm.size);
}

CallPlace place_of(const Communicator& comm, const Op* op) {
  CallPlace place{.comm = comm.id, .comm_name = comm.name};
  if (op == nullptr) return place;
  place.operation = name(op->function);
  place.seq = op->seq;
  if (op->function != Collective::barrier) place.size_bytes = size_of(*op, comm);
  place.in_graph = place_in_graph(comm, *op);
  place.sends = op->function == Collective::send;
  if ((place.sends || op->function == Collective::recv) && op->peer >= 0) {
    place.peer = comm.job_rank(op->peer).value_or(op->peer);
    place.peer_is_job_wide = comm.member(op->peer) != nullptr;
  }
  return place;
}

std::string show_ranks(std::vector<int> ranks) {
  std::sort(ranks.begin(), ranks.end());
  ranks.erase(std::unique(ranks.begin(), ranks.end()), ranks.end());
  return (ranks.size() == 1 ? "rank " : "ranks ") + show_ranges(ranks);
}

std::string show_comm(std::uint64_t id) { return fmt::format("0x{:016x}", id); }

}  // namespace collsight
