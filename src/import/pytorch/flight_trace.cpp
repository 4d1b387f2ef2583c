#include <algorithm>

#include "import/pytorch/flight_recorder.hpp"
#include "import/pytorch/timeline.hpp"
#include "import/pytorch/torch_names.hpp"

namespace collsight::imports {
namespace {

Op op_of(const FlightEntry& entry, int ranks) {
  Op op{.enqueued = Nanos{entry.created_unix_ns},
        .seq = static_cast<std::uint32_t>(entry.seq),
        .order = static_cast<std::uint32_t>(entry.seq),
        .peer = entry.peer,
        .function = entry.function};
  set_torch_size(op, entry.type, entry.input_elements, entry.output_elements, ranks);
  // The duration is exact. The end is when the watchdog next looked, up to 100 ms later.
  if (entry.duration && entry.completed_unix_ns > 0) {
    op.end = Nanos{entry.completed_unix_ns};
    op.start = op.end - *entry.duration;
    op.flags |= format::kTimed;
  }
  return op;
}

Member member_of(int rank, const ProcessGroup& group, std::uint32_t& ids) {
  Member member{.rank = rank,
                .comm_rank = static_cast<int>(std::ranges::find(group.ranks, rank) - group.ranks.begin())};
  for (const FlightEntry* entry : group.entries.at(rank)) {
    // The calls in a batch have entries of their own.
    if (entry->operation == "coalesced" && entry->message) continue;
    Op op = op_of(*entry, static_cast<int>(group.ranks.size()));
    op.id = ++ids;
    const bool in_order = member.collectives.empty() || member.collectives.back().order < op.order;
    // PyTorch counts a rank's messages together, so they cannot be paired.
    if (entry->message) op.flags |= format::kUnnumbered;
    (!entry->message && in_order ? member.collectives : member.messages).push_back(op);
  }
  return member;
}

}  // namespace

Trace trace_of(const std::vector<FlightDump>& dumps) {
  Trace trace{.level = Level::ops, .world = world_of(dumps)};
  for (const FlightDump& dump : dumps) {
    Rank& rank = trace.ranks.emplace_back(Rank{.rank = dump.rank, .library = "nccl"});
    if (!dump.library_version.empty()) rank.settings["nccl_version"] = dump.library_version;
  }
  std::uint32_t ids = 0;
  for (const ProcessGroup& group : process_groups(dumps)) {
    Communicator& comm = trace.communicators.emplace_back(
        Communicator{group.id, group.name, static_cast<int>(group.ranks.size())});
    for (const auto& [rank, entries] : group.entries) comm.members.push_back(member_of(rank, group, ids));
    std::ranges::sort(comm.members, {}, &Member::comm_rank);
  }
  finish_trace(trace, true);
  return trace;
}

}  // namespace collsight::imports
