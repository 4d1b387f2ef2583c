// NCCL Inspector's logs: a JSON object for each collective that it kept.
#include <algorithm>
#include <charconv>
#include <tuple>

#include "base/text.hpp"
#include "import/format/joining.hpp"
#include "import/streams/json.hpp"
#include "trace/imported_ops.hpp"

namespace collsight::imports {
namespace {

constexpr std::string_view kInspectorName = "NCCL Inspector";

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

std::optional<std::int64_t> whole_up_to(JsonValue value, std::int64_t most) {
  const std::optional<std::int64_t> whole = value.integer();
  return whole && *whole >= 0 && *whole <= most ? whole : std::nullopt;
}

std::optional<Nanos> inspector_time(JsonValue us) {
  const std::optional<std::int64_t> whole = whole_up_to(us, 4'000'000'000'000'000);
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
  const auto seq = whole_up_to(figures[kind + "_sn"], std::numeric_limits<std::uint32_t>::max());
  const auto bytes = whole_up_to(figures[kind + "_msg_size_bytes"], std::int64_t{1} << 42U);
  const double length_us = figures[kind + "_exec_time_us"].number().value_or(-1);
  const std::optional<Collective> function =
      name == "All2All" ? Collective::all_to_all : from_name<Collective>(name);
  if (!function || !seq || !bytes || length_us < 0 || length_us > 1e12) return std::nullopt;
  const bool per_rank = counts_per_rank(*function) || *function == Collective::all_gather_v;
  InspectedOp inspected{
      {.count = static_cast<std::uint64_t>(*bytes * (per_rank ? ranks : 1)),
       .seq = static_cast<std::uint32_t>(*seq),
       .peer = static_cast<std::int32_t>(whole_up_to(figures["p2p_peer"], ranks - 1).value_or(-1)),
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
    const int ranks = static_cast<int>(whole_up_to(header["n_ranks"], kMostImportedRanks).value_or(0));
    const auto rank = whole_up_to(header["rank"], ranks - 1);
    const std::optional<Nanos> dumped = inspector_time(metadata["dump_timestamp_us"]);
    if (!comm || !rank || !dumped) return "a record lacks its communicator, rank or time";
    const std::string kind = record["p2p_perf"] ? "p2p" : "coll";
    std::optional<InspectedOp> op = inspected_op(record[kind + "_perf"], kind, ranks);
    if (!op) return "a record lacks its collective, number, size or duration";
    op->dumped = *dumped;
    const std::string_view name = header["comm_name"].text();
    InspectedSide side{
        .comm = *comm,
        .comm_rank = static_cast<int>(*rank),
        .ranks = ranks,
        .nodes = static_cast<int>(whole_up_to(header["nnodes"], ranks).value_or(0)),
        .host = excerpt(metadata["hostname"].text()),
        .pid = static_cast<int>(whole_up_to(metadata["pid"], std::numeric_limits<int>::max()).value_or(0))};
    const auto [place, is_new] =
        places.try_emplace({side.comm, side.comm_rank, side.host, side.pid}, sides.size());
    if (is_new) {
      side.file = input.name();
      side.name = name == "unknown" ? "" : excerpt(name);
      sides.push_back(std::move(side));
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
  std::vector<std::pair<Nanos, Nanos>> spans;
  spans.reserve(lives.size());
  for (const auto& [key, life] : lives) spans.push_back(life);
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
struct SeenSpan {
  Nanos first = Nanos::max();
  std::size_t comm = 0;
  std::vector<std::pair<std::size_t, const InspectedOp*>> parts;  ///< By member.
};

class InspectorAssembly {
 public:
  InspectorAssembly(bool has_starts, Unread& unread) : has_starts_(has_starts), unread_(unread) {}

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
      SeenSpan& sighting =
          sightings_[{comms.size() - 1, each.op.function, each.op.seq, is_message ? side.comm_rank : -1}];
      if (!sighting.parts.empty() && sighting.parts.back().first == members.size() - 1) {
        unread_.add(side.file, 0, "a record repeats another's collective");
        continue;
      }
      sighting.comm = comms.size() - 1;
      sighting.first = std::min(sighting.first, has_starts_ && each.length ? each.op.start : each.dumped);
      sighting.parts.emplace_back(members.size() - 1, &each);
    }
  }

  [[nodiscard]] bool numbered_some() const { return numbered_some_; }

  Trace finish() {
    std::vector<const SeenSpan*> in_order;
    in_order.reserve(sightings_.size());
    for (const auto& [key, sighting] : sightings_) in_order.push_back(&sighting);
    std::ranges::stable_sort(in_order, {}, &SeenSpan::first);
    std::vector<std::uint32_t> orders(trace_.communicators.size());
    for (const SeenSpan* sighting : in_order) place(*sighting, orders[sighting->comm]++);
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
  void place(const SeenSpan& sighting, std::uint32_t order) {
    std::vector<Member>& members = trace_.communicators[sighting.comm].members;
    Nanos end = sighting.first;
    for (const auto& [member, part] : sighting.parts) {
      if (const auto busy = busy_until_.find(members[member].rank); busy != busy_until_.end())
        end = std::max(end, busy->second + part->length.value_or(Nanos{}));
    }
    for (const auto& [member, part] : sighting.parts) {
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
  Unread& unread_;
  Trace trace_{.level = Level::kernels};
  std::map<HostAndPid, std::vector<int>> ranks_of_;
  std::map<HostAndPid, std::size_t> members_of_;  ///< In the newest communicator.
  bool numbered_some_ = false;
  std::map<std::tuple<std::size_t, Collective, std::uint32_t, int>, SeenSpan> sightings_;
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
  InspectorAssembly assembly(has_starts, joining.unread);
  for (const InspectedSide& side : sides) assembly.add(side);
  if (!has_starts) joining.note({ImportCode::starts_inferred});
  if (assembly.numbered_some()) joining.note({ImportCode::ranks_not_job_wide});
  return assembly.finish();
}

void join_inspected(Joining& joining) {
  std::vector<InspectedSide> sides = joining.take<InspectedSide>();
  if (!sides.empty())
    joining.offer_trace(kInspectorName, [&] { return trace_of(std::move(sides), joining); });
}

}  // namespace

extern const Format kInspector{kInspectorName, read_inspector, nullptr, join_inspected};

}  // namespace collsight::imports
