// NCCL Inspector's logs: a JSON object for each collective that it kept.
#include <algorithm>
#include <charconv>
#include <tuple>

#include "base/text.hpp"
#include "base/transformed.hpp"
#include "import/format/joining.hpp"
#include "import/streams/json.hpp"
#include "trace/imported_ops.hpp"

namespace collsight::imports {
namespace {

struct InspectedOp {
  Op op;  ///< It has a start only in a verbose log.
  Nanos dumped{};
  std::optional<Nanos> length;
};

/// One rank's side of a communicator.
struct InspectedSide {
  std::string file;
  std::uint64_t comm = 0;
  std::string name;
  int comm_rank = 0;
  int ranks = 0;
  int nodes = 0;
  std::string host;
  int pid = 0;
  std::vector<InspectedOp> ops;
};

std::optional<Nanos> inspector_time(JsonValue us) {
  const std::optional<std::int64_t> whole = us.up_to(std::int64_t{4'000'000'000'000'000});
  return whole ? std::optional(Nanos{*whole * 1000}) : std::nullopt;
}

std::optional<std::uint64_t> hex_id(std::string_view text) {
  text = trimmed(text);
  if (text.starts_with("0x") || text.starts_with("0X")) text.remove_prefix(2);
  std::uint64_t id = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), id, 16);
  return error == std::errc{} && end == text.data() + text.size() ? std::optional(id) : std::nullopt;
}

/// The keys begin with "coll" or "p2p".
std::optional<InspectedOp> inspected_op(JsonValue figures, const std::string& kind, int ranks) {
  const std::string_view name = figures[kind].text();
  const auto seq = figures[kind + "_sn"].up_to(UINT32_MAX);
  const auto bytes = figures[kind + "_msg_size_bytes"].up_to(Bytes{1} << 42U);
  const double length_us = figures[kind + "_exec_time_us"].number().value_or(-1);
  const std::optional<Collective> function =
      name == "All2All" ? Collective::all_to_all : from_name<Collective>(name);
  if (!function || !seq || !bytes || length_us < 0 || length_us > 1e12) return std::nullopt;
  const bool per_rank = counts_per_rank(*function) || *function == Collective::all_gather_v;
  InspectedOp inspected{{.count = *bytes * (per_rank ? ranks : 1),
                         .seq = *seq,
                         .peer = figures["p2p_peer"].up_to(ranks - 1).value_or(-1),
                         .function = *function,
                         .flags = kCountIsSize}};
  // Without kernel events, the time is only that of enqueueing.
  if (figures[kind + "_timing_source"].text() == "collective_cpu") return inspected;
  inspected.length = from_us(length_us);
  Op& op = inspected.op;
  op.flags |= format::kTimed;
  const JsonValue times = figures["event_trace_ts"];
  op.enqueued = inspector_time(times[kind + "_stop_ts"]).value_or(kUnknownTime);
  times["kernel_events"].for_each_item([&op](JsonValue channel) {
    const Nanos start = inspector_time(channel["kernel_start_ts"]).value_or(Nanos{});
    if (start > Nanos{}) op.start = known(op.start) ? std::min(op.start, start) : start;
    op.channels += op.channels < 255 ? 1 : 0;
  });
  return inspected;
}

bool read_inspector(Input& input, ImportedFile& file) {
  if (!has_json_key(input, {"coll_perf", "p2p_perf"})) return false;
  std::vector<InspectedSide> sides;
  std::map<std::tuple<std::uint64_t, int, std::string, int>, std::size_t> places;
  const auto read_record = [&](JsonValue record) -> std::string_view {
    const JsonValue header = record["header"];
    const JsonValue metadata = record["metadata"];
    const std::optional<std::uint64_t> comm = hex_id(header["id"].text());
    const int ranks = header["n_ranks"].up_to(kMostImportedRanks).value_or(0);
    const auto rank = header["rank"].up_to(ranks - 1);
    const std::optional<Nanos> dumped = inspector_time(metadata["dump_timestamp_us"]);
    if (!comm || !rank || !dumped) return "a record lacks its communicator, rank or time";
    const std::string kind = record["p2p_perf"] ? "p2p" : "coll";
    std::optional<InspectedOp> op = inspected_op(record[kind + "_perf"], kind, ranks);
    if (!op) return "a record lacks its collective, number, size or duration";
    op->dumped = *dumped;
    const std::string host = excerpt(metadata["hostname"].text());
    const int pid = metadata["pid"].up_to(INT32_MAX).value_or(0);
    const auto [place, is_new] = places.try_emplace({*comm, *rank, host, pid}, sides.size());
    if (is_new) {
      const std::string_view name = header["comm_name"].text();
      const int nodes = header["nnodes"].up_to(ranks).value_or(0);
      sides.push_back(
          {file.name, *comm, name == "unknown" ? "" : excerpt(name), *rank, ranks, nodes, host, pid});
    }
    sides[place->second].ops.push_back(*op);
    return {};
  };
  read_json(input, {.item = read_record}, file.unread);
  std::ranges::move(sides, std::back_inserter(file.parts));
  return true;
}

using HostAndPid = std::pair<std::string, int>;

/// Sides are of one job if a communicator or a process spans the time between them.
std::vector<InspectedSide> choose_job(std::vector<InspectedSide> sides, Joining& joining) {
  std::map<std::string, std::pair<Nanos, Nanos>> lives;
  for (const InspectedSide& side : sides) {
    const auto [first, last] = std::ranges::minmax(side.ops, {}, &InspectedOp::dumped);
    for (const std::string& key : {show_comm(side.comm), fmt::format("{} {}", side.host, side.pid)}) {
      auto& [from, to] = lives.try_emplace(key, first.dumped, last.dumped).first->second;
      from = std::min(from, first.dumped);
      to = std::max(to, last.dumped);
    }
  }
  std::vector spans = transformed(lives, [](const auto& life) { return life.second; });
  std::ranges::sort(spans);
  std::vector<std::pair<Nanos, Nanos>> jobs;
  for (const auto& [from, to] : spans) {
    if (jobs.empty() || from > jobs.back().second) jobs.emplace_back(from, to);
    jobs.back().second = std::max(jobs.back().second, to);
  }
  const std::pair<Nanos, Nanos> job = jobs[joining.choose_run(jobs.size())];
  std::erase_if(sides, [&job](const InspectedSide& side) {
    return side.ops.front().dumped < job.first || side.ops.front().dumped > job.second;
  });
  return sides;
}

/// One collective, on the ranks that kept it.
struct InspectedCall {
  Nanos first = Nanos::max();
  std::size_t comm = 0;
  std::vector<std::pair<std::size_t, const InspectedOp*>> parts;  ///< By member.
};

class InspectorAssembly {
 public:
  InspectorAssembly(bool has_starts, Joining& joining) : has_starts_(has_starts), joining_(joining) {}

  /// Sides come by communicator, the largest first, and then by rank.
  void add(const InspectedSide& side) {
    std::vector<Communicator>& comms = trace_.communicators;
    if (comms.empty() || comms.back().id != side.comm) {
      comms.push_back({side.comm, side.name, side.ranks, side.nodes});
      trace_.world = std::max(trace_.world, side.ranks);
      members_of_.clear();
    }
    std::vector<Member>& members = comms.back().members;
    if (members.empty() || members.back().comm_rank != side.comm_rank) {
      members.push_back({.rank = rank_of(side), .comm_rank = side.comm_rank});
    }
    for (const InspectedOp& each : side.ops) {
      const bool is_message = is_send_or_recv(each.op.function);
      InspectedCall& call =
          calls_[{comms.size() - 1, each.op.function, each.op.seq, is_message ? side.comm_rank : -1}];
      if (!call.parts.empty() && call.parts.back().first == members.size() - 1) {
        joining_.unread.add(side.file, 0, "a record repeats another's collective");
        continue;
      }
      call.comm = comms.size() - 1;
      call.first = std::min(call.first, has_starts_ && each.length ? each.op.start : each.dumped);
      call.parts.emplace_back(members.size() - 1, &each);
    }
  }

  Trace finish() {
    if (!has_starts_) joining_.note({ImportCode::starts_inferred});
    if (numbered_some_) joining_.note({ImportCode::ranks_not_job_wide});
    std::vector in_order = transformed(calls_, [](const auto& each) { return &each.second; });
    std::ranges::stable_sort(in_order, {}, &InspectedCall::first);
    std::vector<std::uint32_t> orders(trace_.communicators.size());
    for (const InspectedCall* call : in_order) place(*call, orders[call->comm]++);
    finish_trace(trace_, !has_starts_);
    return std::move(trace_);
  }

 private:
  /// The largest communicator gives the job's numbers. A process with several ranks has them in one order in
  /// all.
  int rank_of(const InspectedSide& side) {
    std::vector<int>& own = ranks_of_[{side.host, side.pid}];
    const std::size_t nth = members_of_[{side.host, side.pid}]++;
    if (nth == own.size()) {
      numbered_some_ |= trace_.communicators.size() > 1;
      own.push_back(trace_.communicators.size() == 1 ? side.comm_rank : trace_.world++);
      trace_.ranks.push_back({.rank = own.back(), .host = side.host, .pid = side.pid, .library = "nccl"});
    }
    return own[nth];
  }

  /// With only durations to go by, all ranks end together, as soon as the records and their earlier ops
  /// allow.
  void place(const InspectedCall& call, std::uint32_t order) {
    std::vector<Member>& members = trace_.communicators[call.comm].members;
    Nanos end = call.first;
    for (const auto& [member, part] : call.parts) {
      if (const auto busy = busy_until_.find(members[member].rank); busy != busy_until_.end())
        end = std::max(end, busy->second + part->length.value_or(Nanos{}));
    }
    for (const auto& [member, part] : call.parts) {
      Op op = part->op;
      op.order = order;
      op.id = ++ids_;
      if (part->length) {
        op.start = has_starts_ ? op.start : end - *part->length;
        op.end = op.start + *part->length;
      }
      if (!has_starts_ || !known(op.enqueued)) op.enqueued = part->length ? op.start : end;
      busy_until_[members[member].rank] = std::min(end, kLatest);
      // Inspector counts a rank's messages together, so they cannot be paired.
      const bool is_message = is_send_or_recv(op.function);
      if (is_message) op.flags |= format::kUnnumbered;
      const bool comparable = !is_message && (has_starts_ || synchronises(op.function));
      (comparable ? members[member].collectives : members[member].messages).push_back(op);
    }
  }

  /// Keeps the sum of absurd durations from overflowing.
  static constexpr Nanos kLatest{5'000'000'000'000'000'000};

  bool has_starts_;
  Joining& joining_;
  Trace trace_{.level = Level::kernels};
  std::map<HostAndPid, std::vector<int>> ranks_of_;
  std::map<HostAndPid, std::size_t> members_of_;  ///< In the newest communicator.
  bool numbered_some_ = false;
  std::map<std::tuple<std::size_t, Collective, std::uint32_t, int>, InspectedCall> calls_;
  std::map<int, Nanos> busy_until_;
  std::uint32_t ids_ = 0;
};

Trace trace_of(std::vector<InspectedSide> sides, Joining& joining) {
  sides = choose_job(std::move(sides), joining);
  std::ranges::stable_sort(sides, {}, [](const InspectedSide& side) {
    return std::tuple(-side.ranks, side.comm, side.comm_rank);
  });
  const bool has_starts = std::ranges::all_of(sides, [](const InspectedSide& side) {
    return std::ranges::all_of(side.ops,
                               [](const InspectedOp& each) { return !each.length || known(each.op.start); });
  });
  InspectorAssembly assembly(has_starts, joining);
  for (const InspectedSide& side : sides) assembly.add(side);
  return assembly.finish();
}

}  // namespace

extern const Format kInspector{"NCCL Inspector", read_inspector, nullptr,
                               join_trace<InspectedSide, trace_of>};

}  // namespace collsight::imports
