#include "import/nccl/inspector.hpp"

#include <charconv>
#include <tuple>

#include "base/text.hpp"
#include "import/pytorch/torch_names.hpp"
#include "import/streams/json.hpp"
#include "import/streams/lines.hpp"
#include "trace/imported_ops.hpp"

namespace collsight::imports {
namespace {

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

}  // namespace

std::vector<InspectedSide> read_inspector(Input& input, Unread& unread) {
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
  read_json(input, {.item = read_record}, unread);
  return sides;
}

}  // namespace collsight::imports
