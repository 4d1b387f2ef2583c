#include "trace/assembly.hpp"

#include <algorithm>
#include <unordered_map>

#include "trace/all_to_all.hpp"
#include "trace/completion.hpp"
#include "trace/guessed_all_to_alls.hpp"
#include "trace/kernel_times.hpp"
#include "trace/replays.hpp"
#include "trace/unreported.hpp"

namespace collsight {
namespace {

using format::field;

/// Under PXN, a neighbour's proxy moves a rank's data.
void return_foreign_transfers(RecordedRun& run) {
  std::map<std::pair<std::string, int>, std::vector<Transfer>> owed;
  for (ProcessWriters& process : run) {
    for (WriterTrace& writer : process) {
      for (auto& [owner, transfer] : writer.foreign_transfers) {
        owed[{writer.shared.host, owner}].push_back(std::move(transfer));
      }
    }
  }
  for (ProcessWriters& process : run) {
    const auto mine = owed.find({process.front().shared.host, process.front().shared.pid});
    if (mine == owed.end()) continue;
    std::unordered_map<std::uint32_t, Member*> owners;
    for (WriterTrace& writer : process) {
      for (Membership& each : writer.memberships) {
        for (const Op& op : each.member.collectives) owners[op.id] = &each.member;
        for (const Op& op : each.member.messages) owners[op.id] = &each.member;
      }
    }
    for (Transfer& transfer : mine->second) {
      if (Member* owner = owners[transfer.op]) owner->transfers.push_back(std::move(transfer));
    }
  }
}

/// An id comes again when a job makes a second communicator from the same NCCL_COMM_ID.
using CommunicatorKey = std::pair<std::uint64_t, int>;

void add_members(ProcessWriters& process, const ProcessRanks& ranks,
                 std::map<CommunicatorKey, Communicator>& all) {
  std::map<std::pair<std::uint64_t, int>, int> uses;
  for (WriterTrace& writer : process) {
    for (Membership& each : writer.memberships) {
      const Rank* rank = ranks.of_slot(each.slot);
      if (rank == nullptr || (each.size == 1 && each.member.collectives.empty())) continue;
      Communicator& comm = all[{each.id, uses[{each.id, each.member.comm_rank}]++}];
      comm.id = each.id;
      if (comm.name.empty()) comm.name = each.name;
      comm.size = std::max({comm.size, each.size, each.member.comm_rank + 1});
      comm.nodes = std::max(comm.nodes, each.nodes);
      each.member.rank = rank->rank;
      comm.members.push_back(std::move(each.member));
    }
  }
}

void order_members(Communicator& comm) {
  std::ranges::stable_sort(comm.members, {}, &Member::comm_rank);
  comm.members.erase(std::ranges::unique(comm.members, {}, &Member::comm_rank).begin(), comm.members.end());
}

void finish_ops(Trace& trace) {
  take_kernel_times(trace);
  for (Communicator& comm : trace.communicators) {
    check_guessed_all_to_alls(comm);
    number_unreported(trace, comm);
    for (Member& member : comm.members) {
      add_all_to_alls(member, comm.size);
      join_transfers(member);
    }
    merge_replays(comm);
  }
  take_kernel_ends(trace);
}

void add_activities(const WriterTrace& writer, const ProcessRanks& ranks,
                    std::map<std::string, std::uint32_t>& names) {
  std::unordered_map<std::uint32_t, std::uint32_t> index_of;
  for (const auto& [id, text] : writer.names)
    index_of[id] = names.try_emplace(text, names.size()).first->second;
  std::map<int, std::set<Rank*>> users;
  for (auto [device, activity] : writer.activities) {
    activity.name = index_of[activity.name];
    if (!users.contains(device)) users[device] = ranks.of_device(device);
    for (Rank* rank : users[device]) rank->activities.push_back(activity);
  }
}

void finish_rank(Rank& rank) {
  std::ranges::stable_sort(rank.marks, {}, &Mark::time);
  std::ranges::stable_sort(rank.writes, {}, &BulkWrite::time);
  std::ranges::stable_sort(rank.socket_uses, {}, &SocketUse::last);
  std::ranges::stable_sort(rank.socket_moves, {}, &SocketMove::start);
  std::ranges::stable_sort(rank.activities, {}, &GpuActivity::start);
  std::ranges::stable_sort(rank.readings, {}, &Reading::time);
  for (Thread& thread : rank.threads) std::ranges::stable_sort(thread.samples, {}, &ThreadSample::time);
}

void add_probe_warnings(const RecordedRun& run, Trace& trace) {
  std::map<std::string, std::vector<int>> ranks_with;
  for (const ProcessWriters& process : run) {
    for (const WriterTrace& writer : process) {
      for (const std::string& warning : writer.probe_warnings) {
        for (const auto& [slot, rank] : ranks_of_slots(process)) ranks_with[warning].push_back(rank);
      }
    }
  }
  for (auto& [warning, ranks] : ranks_with) {
    const bool of_times = warning == format::kWrongKernelTimes;
    trace.warnings.push_back({.code = of_times ? NoteCode::wrong_kernel_times : NoteCode::probe_warning,
                              .subject = warning,
                              .ranks = std::move(ranks)});
  }
}

/// Gives each rank its clock, and returns each clock's distance from the wall clock.
std::vector<Nanos> add_clocks(const RecordedRun& run, Trace& trace) {
  std::map<std::pair<std::string, int>, const WriterTrace*> writers;
  for (const ProcessWriters& process : run) {
    writers.try_emplace({process.front().shared.host, process.front().shared.pid}, &process.front());
  }
  std::map<std::string_view, std::size_t> places;
  std::vector<Nanos> wall_offsets;
  for (Rank& rank : trace.ranks) {
    const WriterTrace& writer = *writers.at({rank.host, rank.pid});
    const auto [place, is_new] = places.try_emplace(field(writer.process, "clock"), places.size());
    rank.clock = place->second;
    if (!is_new) continue;
    trace.clocks.push_back({.host = rank.host, .name = std::string(place->first)});
    wall_offsets.push_back(writer.wall_offset);
  }
  return wall_offsets;
}

}  // namespace

Trace assemble(RecordedRun run, const std::function<Nanos(const Rank&)>& origin_for) {
  Trace trace{.job = std::string(field(run.front().front().process, "job")),
              .folder = run.front().front().folder};
  return_foreign_transfers(run);
  std::map<int, Rank> ranks;
  std::vector<ProcessRanks> processes;
  std::map<CommunicatorKey, Communicator> communicators;
  std::map<std::string, std::uint32_t> names{{"", 0}};
  for (ProcessWriters& process : run) {
    const std::size_t before = ranks.size();
    add_members(process, processes.emplace_back(process, ranks), communicators);
    if (ranks.size() == before && has_communicators(process)) {
      trace.warnings.push_back({NoteCode::rank_taken, show_process(process.front().shared)});
    }
    for (const WriterTrace& writer : process) {
      add_activities(writer, processes.back(), names);
      trace.warnings.insert(trace.warnings.end(), writer.warnings.begin(), writer.warnings.end());
      const int launched = number_field(writer.process, "ranks").value_or(0);
      if (ranks.size() > before && launched <= kMostRanks) trace.world = std::max(trace.world, launched);
    }
  }
  add_socket_calls(run, processes, ranks);
  add_probe_warnings(run, trace);

  for (auto& [key, comm] : communicators) {
    order_members(comm);
    trace.world = std::max(trace.world, comm.size);
    trace.communicators.push_back(std::move(comm));
  }
  std::ranges::stable_sort(trace.communicators, std::greater<>(), &Communicator::size);
  std::optional<Level> level;
  for (auto& [number, rank] : ranks) {
    finish_rank(rank);
    trace.world = std::max(trace.world, number + 1);
    trace.dropped += rank.dropped;
    if (!rank.library.empty()) level = std::min(level.value_or(rank.level), rank.level);
    trace.ranks.push_back(std::move(rank));
  }
  trace.level = level.value_or(Level::ops);
  trace.names.resize(names.size());
  for (const auto& [text, index] : names) trace.names[index] = text;
  finish_ops(trace);
  const bool has_origin = origin_for && !trace.ranks.empty();
  align_clocks(trace, add_clocks(run, trace), false,
               has_origin ? std::optional(origin_for(trace.ranks.front())) : std::nullopt);
  bound_early_ends(trace);
  return trace;
}

}  // namespace collsight
