// The tables of a trace beside its ops.
#include <array>

#include "analysis/matching/links.hpp"
#include "output/export/cells.hpp"
#include "output/export/step_waits.hpp"

namespace collsight {
namespace cells {
namespace {

constexpr std::string_view kRankColumns =
    "rank INTEGER, host TEXT, pid INTEGER, gpu TEXT, library TEXT, level TEXT, dropped INTEGER, "
    "clock_error_us REAL";

void visit_rank(const Trace& trace, const Rank& rank, const RowVisit& visit) {
  visit(RowOf<kRankColumns>{
      whole(rank.rank), text(rank.host), only_if(rank.pid > 0, whole(rank.pid)), text(rank.gpu),
      text(rank.library), name(rank.level), rank.dropped,
      rank.clock < trace.clocks.size() ? micros(trace.clocks[rank.clock].error) : Cell()});
}

constexpr std::string_view kSettingColumns = "rank INTEGER, name TEXT, value TEXT";

void visit_settings(const Trace& /*trace*/, const Rank& rank, const RowVisit& visit) {
  for (const auto& [name, value] : rank.settings)
    visit(RowOf<kSettingColumns>{whole(rank.rank), name, value});
}

constexpr std::string_view kStepColumns =
    "rank INTEGER, comm TEXT, collective TEXT, seq INTEGER, peer INTEGER, direction TEXT, "
    "channel INTEGER, step INTEGER, bytes INTEGER, start_us REAL, duration_us REAL, gpu_us REAL, "
    "credit_us REAL, wire_us REAL, flush_us REAL";

std::string_view way(bool sends) { return sends ? "send" : "recv"; }

void visit_steps(const Communicator& comm, const Member& member, const RowVisit& visit) {
  const std::string id = show_comm(comm.id);
  for (const Op* op : exported_ops(comm, member)) {
    for (const Transfer* transfer : transfers_in(*op, member, comm)) {
      for (const Step& step : transfer->steps) {
        const std::vector<StepWait> waits = waits_of(step, transfer->sends);
        if (waits.empty()) continue;
        std::array<Cell, 4> by_state;
        for (const StepWait& wait : waits)
          by_state.at(static_cast<std::size_t>(wait.state)) = between(wait.start, wait.end);
        visit(RowOf<kStepColumns>{whole(member.rank), text(id), named(op->function), sequence_number(*op),
                                  maybe(comm.job_rank(transfer->peer)), way(transfer->sends),
                                  whole(transfer->channel), whole(step.number),
                                  only_if(step.bytes > 0, whole(step.bytes)), micros(waits.front().start),
                                  between(waits.front().start, waits.back().end), by_state[0], by_state[1],
                                  by_state[2], by_state[3]});
      }
    }
  }
}

constexpr std::string_view kSocketColumns =
    "rank INTEGER, thread INTEGER, call TEXT, peer INTEGER, start_us REAL, duration_us REAL, "
    "calls INTEGER, would_block INTEGER, bytes INTEGER, busy_us REAL";

void visit_sockets(const Trace& /*trace*/, const Rank& rank, const RowVisit& visit) {
  constexpr std::array<std::string_view, 7> kCalls{"send",  "recv",  "poll",  "epoll_wait",
                                                   "ioctl", "sleep", "accept"};
  for (const SocketUse& use : rank.socket_uses) {
    const auto call = static_cast<std::size_t>(use.call);
    visit(RowOf<kSocketColumns>{whole(rank.rank), whole(use.thread),
                                call < kCalls.size() ? kCalls.at(call) : Cell(), maybe(use.peer),
                                micros(use.first), between(use.first, use.last), use.calls, use.would_block,
                                use.bytes, micros(use.busy)});
  }
}

constexpr std::string_view kGpuColumns =
    "rank INTEGER, kind TEXT, name TEXT, stream INTEGER, start_us REAL, duration_us REAL, "
    "bytes INTEGER, nccl INTEGER";

void visit_gpu(const Trace& trace, const Rank& rank, const RowVisit& visit) {
  for (const GpuActivity& each : rank.activities) {
    visit(RowOf<kGpuColumns>{whole(rank.rank), activity_name(each.kind), text(trace.names.at(each.name)),
                             whole(each.stream), micros(each.start), between(each.start, each.end),
                             only_if(each.bytes > 0, each.bytes), trace.is_nccl_kernel(each)});
  }
}

constexpr std::string_view kThreadColumns =
    "rank INTEGER, thread INTEGER, name TEXT, role TEXT, time_us REAL, cpu INTEGER, run_us REAL, "
    "run_queue_us REAL, involuntary_switches INTEGER";

void visit_threads(const Trace& /*trace*/, const Rank& rank, const RowVisit& visit) {
  for (const Thread& thread : rank.threads) {
    for (const ThreadSample& sample : thread.samples) {
      visit(RowOf<kThreadColumns>{whole(rank.rank), whole(thread.id), text(thread.name), text(thread.role),
                                  micros(sample.time), only_if(sample.cpu >= 0, whole(sample.cpu)),
                                  micros(sample.run), micros(sample.run_queue),
                                  maybe(sample.involuntary_switches)});
    }
  }
}

}  // namespace
}  // namespace cells

std::vector<ExportTable> detail_tables(const Trace& trace) {
  using namespace cells;
  const auto by_rank = [&trace](decltype(&visit_rank) visit_one) {
    return [&trace, visit_one](const RowVisit& visit) {
      for (const Rank& rank : trace.ranks) visit_one(trace, rank, visit);
    };
  };
  const auto steps = [&trace](const RowVisit& visit) {
    for (const Communicator& comm : trace.communicators) {
      for (const Member& member : comm.members) visit_steps(comm, member, visit);
    }
  };
  return {{"ranks", {}, kRankColumns, by_rank(visit_rank)},
          {"settings", {}, kSettingColumns, by_rank(visit_settings)},
          {"steps", {}, kStepColumns, steps},
          {"sockets", {}, kSocketColumns, by_rank(visit_sockets)},
          {"gpu", {}, kGpuColumns, by_rank(visit_gpu)},
          {"threads", {}, kThreadColumns, by_rank(visit_threads)}};
}

std::string_view activity_name(format::Activity kind) {
  constexpr std::array<std::string_view, 4> kKinds{"kernel", "copy", "memset", "range"};
  const auto index = static_cast<std::size_t>(kind);
  return index < kKinds.size() ? kKinds.at(index) : "other";
}

}  // namespace collsight
