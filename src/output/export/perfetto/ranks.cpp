// Turns each rank into rows of slices, joined by flows.
#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>

#include "analysis/iterations/long_loops.hpp"
#include "analysis/matching/links.hpp"
#include "output/export/formats.hpp"
#include "output/export/perfetto/packets.hpp"
#include "output/export/step_waits.hpp"

namespace collsight::perfetto {
namespace {

/// Ranks may share a process, and hosts a process id, so each gets a made-up one that ends in its number.
constexpr std::int32_t kPidOfRankZero = 1'000'000;

/// What ties one rank to the others. The keys are the addresses of ops and steps.
struct Ties {
  std::unordered_map<const void*, FlowId> crossings;
  std::unordered_map<const Op*, const Match*> matches;
  FlowId flows = 0;

  void cross(const void* from, const void* to) { crossings[from] = crossings[to] = ++flows; }

  void cross_steps(std::span<const Crossing> all) {
    for (const Crossing& crossing : all) {
      for (const Step& sent : crossing.send->steps) {
        const Step* received = crossing.received(sent);
        if (received != nullptr && known(sent.wire) && known(received->done)) cross(&sent, received);
      }
    }
  }

  Ties(const Matches& matched, FlowId earlier_flows) : flows(earlier_flows) {
    for (const Match& match : matched.all()) {
      for (const Op* op : match.ops) matches[op] = &match;
      cross_steps(crossings_of(match));
    }
    for (const MessagePair& pair : matched.messages()) {
      if (known(pair.receive->end)) cross(pair.send, pair.receive);
      if (!pair.in_all_to_all) cross_steps(crossings_of(pair));
    }
  }
};

std::string_view wait_name(format::StepState state, bool sends) {
  if (state == format::StepState::gpu) return sends ? "GPU fills" : "GPU drains";
  if (state == format::StepState::wire) return sends ? "on the wire" : "awaits the wire";
  return state == format::StepState::credit ? "awaits credit" : "flush";
}

std::string direction(bool sends, std::optional<int> peer) {
  return fmt::format("{} {}", sends ? "to" : "from",
                     peer ? fmt::format("rank {}", *peer) : "an unknown peer");
}

Argument whole(std::string_view name, std::integral auto value) {
  return {name, static_cast<std::int64_t>(value)};
}

Slice op_slice(const Op& op, const Communicator& comm) {
  Slice slice{.name = op.function == Collective::unknown ? "collective" : std::string(name(op.function)),
              .arguments = {{"comm", show_comm(comm.id)}}};
  std::vector<Argument>& all = slice.arguments;
  if (is_send_or_recv(op.function))
    slice.name += " " + direction(op.function == Collective::send, comm.job_rank(op.peer));
  if ((op.flags & format::kUnnumbered) == 0) all.push_back(whole("seq", op.seq));
  if (const std::optional<Bytes> size = size_of(op, comm)) all.push_back(whole("size_bytes", *size));
  if (op.type != DataType::unknown) all.push_back({"dtype", std::string(name(op.type))});
  if (op.algorithm != Algorithm::unknown) all.push_back({"algorithm", std::string(name(op.algorithm))});
  if (op.protocol != Protocol::unknown) all.push_back({"protocol", std::string(name(op.protocol))});
  if (op.channels > 0) all.push_back(whole("channels", op.channels));
  return slice;
}

class RankRows {
 public:
  RankRows(const Trace& trace, const Rank& rank, Ties& ties) : trace_(trace), rank_(rank), ties_(ties) {
    for (const SocketMove& move : rank.socket_moves) {
      if (move.sends && move.peer) sends_to_[*move.peer].push_back(&move);
    }
  }

  void add(const Communicator& comm, const Member& member) {
    for (const Op& op : member.collectives) add_op(op, comm, member);
    for (const Op& op : member.messages) {
      if (!op.is_batch()) add_op(op, comm, member);
    }
  }

  void add(const Loop& loop, const NewIterations& fresh) {
    for (std::size_t at = fresh.first; at < fresh.end; ++at)
      put("iteration", "Iterations",
          {"iteration",
           loop.bounds[at],
           loop.bounds[at + 1],
           {whole("number", fresh.number + at - fresh.first)}});
  }

  void write(TrackId process, Packets& packets) {
    add_sockets();
    add_gpu();
    for (auto& [key, slices] : rows_) packets.row(process, key.second, key.first, std::move(slices));
    for (const Thread& thread : rank_.threads) write_run_queue(thread, process, packets);
  }

 private:
  void put(std::string_view category, std::string row, Slice slice) {
    rows_[{category, std::move(row)}].push_back(std::move(slice));
  }

  FlowId flow_from(Slice& source) { return source.flows_out.emplace_back(++ties_.flows); }

  void tie(const void* end, bool sends, Slice& slice) const {
    const auto found = ties_.crossings.find(end);
    if (found != ties_.crossings.end()) (sends ? slice.flows_out : slice.flows_in).push_back(found->second);
  }

  void add_op(const Op& op, const Communicator& comm, const Member& member) {
    Slice call = op_slice(op, comm);
    Slice kernel = call;
    call.start = known(op.called) ? op.called : op.enqueued;
    call.end = std::max(call.start, op.enqueued);
    kernel.start = op.start;
    kernel.end = op.end;
    tie(&op, op.function == Collective::send, kernel);
    if (const auto found = ties_.matches.find(&op); found != ties_.matches.end() && found->second->timed) {
      const Match& match = *found->second;
      kernel.arguments.push_back(whole("last_rank", comm.members[match.last].rank));
      kernel.arguments.push_back({"waited_us", to_us(std::min(match.last_arrival, op.end) - op.start)});
    }

    Slice& first = known(call.start) ? call : kernel;
    if (known(call.start) && known(kernel.start)) kernel.flows_in.push_back(flow_from(call));
    if (!op.of_messages) {
      for (const Transfer& transfer : member.transfers_of(op))
        add_transfer(transfer, comm.job_rank(transfer.peer), first);
    }
    // MPI makes its socket calls within the collective.
    if (rank_.library == "mpi" && op.timed()) {
      for (const auto& [peer, sends] : sends_to_) flow_to_socket(kernel, sends, op.start, op.end);
    }
    if (known(call.start)) put("api", "API calls", std::move(call));
    if (known(kernel.start)) {
      put("collective", "Collectives of " + (comm.name.empty() ? show_comm(comm.id) : comm.name),
          std::move(kernel));
    }
  }

  void add_transfer(const Transfer& transfer, std::optional<int> peer, Slice& cause) {
    if (!known(transfer.start)) return;
    const std::string way = direction(transfer.sends, peer);
    Slice operation{.name = way,
                    .start = transfer.start,
                    .end = transfer.end,
                    .arguments = {whole("channel", transfer.channel), whole("steps", transfer.planned_steps),
                                  whole("thread", transfer.thread)},
                    .flows_in = {flow_from(cause)}};
    for (const Step& step : transfer.steps) {
      const std::vector<StepWait> waits = waits_of(step, transfer.sends);
      if (waits.empty()) continue;
      Slice slice{.name = "step",
                  .start = waits.front().start,
                  .end = waits.back().end,
                  .arguments = {whole("channel", transfer.channel), whole("step", step.number)}};
      if (step.bytes > 0) slice.arguments.push_back(whole("bytes", step.bytes));
      for (const StepWait& wait : waits)
        slice.phases.push_back({wait_name(wait.state, transfer.sends), wait.start, wait.end});
      tie(&step, transfer.sends, slice);
      if (operation.flows_out.empty()) {
        slice.flows_in.push_back(flow_from(operation));
        if (transfer.sends && peer && known(step.wire))
          flow_to_socket(slice, sends_to_[*peer], step.wire, step.done);
      }
      put("step", "Proxy steps " + way, std::move(slice));
    }
    put("proxy", "Proxy operations", std::move(operation));
  }

  /// To the first of `sends` between those times. With several channels, that may be another channel's.
  void flow_to_socket(Slice& source, const std::vector<const SocketMove*>& sends, Nanos from, Nanos until) {
    const auto first = std::ranges::lower_bound(sends, from, {}, &SocketMove::start);
    if (first != sends.end() && (*first)->start <= until) into_socket_[*first].push_back(flow_from(source));
  }

  /// Each call where the recording has them, and otherwise the probe's sums.
  void add_sockets() {
    const auto row = [](std::uint32_t thread) { return fmt::format("Socket calls of thread {}", thread); };
    for (const SocketMove& move : rank_.socket_moves) {
      Slice slice{.name = (move.sends ? "send " : "recv ") + direction(move.sends, move.peer),
                  .start = move.start,
                  .end = move.end,
                  .arguments = {whole("bytes", move.bytes)}};
      if (auto flows = into_socket_.extract(&move)) slice.flows_in = std::move(flows.mapped());
      put("socket", row(move.thread), std::move(slice));
    }
    for (const SocketUse& use : rank_.socket_uses) {
      if (!rank_.socket_moves.empty() || use.bytes == 0) continue;
      const bool sends = use.call == format::SocketCall::send;
      put("socket", row(use.thread),
          {.name = (sends ? "sends " : "receives ") + direction(sends, use.peer),
           .start = use.first,
           .end = use.last,
           .arguments = {whole("calls", use.calls),
                         whole("would_block", use.would_block),
                         whole("bytes", use.bytes),
                         {"busy_us", to_us(use.busy)}}});
    }
  }

  void add_gpu() {
    for (const GpuActivity& activity : rank_.activities) {
      Slice slice{trace_.names.at(activity.name), activity.start, activity.end};
      if (slice.name.empty()) slice.name = activity_name(activity.kind);
      if (activity.bytes > 0) slice.arguments.push_back(whole("bytes", activity.bytes));
      const bool is_range = activity.kind == format::Activity::range;
      put(is_range ? "nvtx" : "gpu",
          (is_range ? "NVTX ranges of thread " : "GPU stream ") + std::to_string(activity.stream),
          std::move(slice));
    }
  }

  static void write_run_queue(const Thread& thread, TrackId process, Packets& packets) {
    const std::string name = fmt::format("Waiting for a CPU, %: {} thread {}", thread.role, thread.id);
    std::optional<TrackId> counter;
    for (std::size_t at = 1; at < thread.samples.size(); ++at) {
      const ThreadSample& before = thread.samples[at - 1];
      const ThreadSample& after = thread.samples[at];
      if (!before.run_queue || !after.run_queue) continue;
      if (!counter) counter = packets.track(process, name, true);
      packets.value(*counter, before.time,
                    100 * share(*after.run_queue - *before.run_queue, after.time - before.time));
    }
  }

  const Trace& trace_;
  const Rank& rank_;
  Ties& ties_;
  std::map<std::pair<std::string_view, std::string>, std::vector<Slice>> rows_;  ///< By category and name.
  std::map<int, std::vector<const SocketMove*>> sends_to_;
  std::unordered_map<const SocketMove*, std::vector<FlowId>> into_socket_;
};

class RunWriter {
 public:
  RunWriter(const TextSink& sink, std::int64_t began_unix_ns, const CallCount& calls)
      : packets_(sink, began_unix_ns), iterations_(calls) {}

  void add(const Trace& trace, bool cut_off) {
    std::multimap<int, std::pair<const Communicator*, const Member*>> members;
    for (const Communicator& comm : trace.communicators) {
      for (const Member& member : comm.members) members.insert({member.rank, {&comm, &member}});
    }
    const Matches matches(trace);
    const std::optional<Loop> loop = find_loop(trace, matches);
    Ties ties(matches, flows_);
    for (const Rank& rank : trace.ranks) {
      RankRows rows(trace, rank, ties);
      for (auto [each, end] = members.equal_range(rank.rank); each != end; ++each)
        rows.add(*each->second.first, *each->second.second);
      if (loop && &rank == &trace.ranks[loop->rank]) rows.add(*loop, iterations_.add(*loop, cut_off));
      rows.write(process_of(rank), packets_);
    }
    flows_ = ties.flows;
  }

 private:
  TrackId process_of(const Rank& rank) {
    const auto [place, is_new] = processes_.try_emplace(rank.rank);
    if (is_new) {
      place->second =
          packets_.process(kPidOfRankZero + rank.rank,
                           fmt::format("rank {}", rank.rank) + (rank.host.empty() ? "" : " on " + rank.host));
    }
    return place->second;
  }

  Packets packets_;
  std::map<int, TrackId> processes_;
  LoopJoiner iterations_;
  FlowId flows_ = 0;
};

}  // namespace
}  // namespace collsight::perfetto

void collsight::write_perfetto(const TraceWindows& windows, const TextSink& sink) {
  std::optional<perfetto::RunWriter> writer;
  windows.for_each([&](const Trace& trace, bool cut_off) {
    if (!writer) writer.emplace(sink, trace.began_unix_ns, windows.calls);
    writer->add(trace, cut_off);
  });
}
