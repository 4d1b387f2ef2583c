#include "probes/nccl/launches.hpp"

#include <algorithm>
#include <exception>
#include <utility>

#include "probes/nccl/communicator.hpp"
#include "probes/nccl/detail.hpp"
#include "probes/nccl/stamps/stamper.hpp"
#include "probes/nccl/subscription.hpp"
#include "probes/nccl/unreported_launches.hpp"
#include "probes/writer/warning.hpp"

namespace collsight::nccl {
namespace {

using Call = Launches::Call;

/// A stamp costs a sixth of the quickest collective, and nothing can make a rank late between two that follow
/// each other directly.
constexpr std::uint32_t kStampEveryInARow = 4;

void warn_untimed() {
  record::count_dropped(1);
  record::warn_once("untimed launch", "CUDA refused a stamp, so some collectives are not timed");
}

std::size_t count_messages(const Launches& launches) {
  return std::ranges::count(launches.calls, true, &Call::is_message);
}

/// How many all-to-alls its messages make up. Calls do not name their peers, so this goes by their number,
/// and the reader checks it against the other ranks.
std::size_t count_all_to_alls(const RecordedComm& comm) {
  const auto count = [&comm](std::uint8_t function) {
    return std::ranges::count_if(comm.launches.calls, [function](const Call& call) {
      return call.is_message && call.function == function;
    });
  };
  const std::ptrdiff_t ranks = std::max(comm.told.ranks, 1);
  const bool by_hand = count(format::kSendCode) == ranks && count(format::kRecvCode) == ranks;
  return static_cast<std::size_t>(count(format::kAllToAllCode) / (2 * ranks) + (by_hand ? 1 : 0));
}

std::vector<format::OpRecord> captured_ops(const RecordedComm& comm, void* stream) {
  const std::size_t all_to_alls = count_all_to_alls(comm);
  std::vector<format::OpRecord> ops;
  const auto add = [&](const Call& call) {
    const bool unnumbered = call.is_message && all_to_alls == 0;
    ops.push_back({.comm = comm.number,
                   .function = call.function,
                   .count = call.count,
                   .data_type = call.data_type,
                   .flags = static_cast<std::uint8_t>(format::kFromGraph | format::kCountsReplays |
                                                      (unnumbered ? format::kUnnumbered : 0)),
                   .peer = call.root,
                   .algorithm = format::kUnknownCode,
                   .protocol = format::kUnknownCode,
                   .stream = stream_number(stream)});
  };
  Call all_to_all{.function = format::kAllToAllCode, .is_message = true};
  for (const Call& call : comm.launches.calls) {
    if (!call.is_message || all_to_alls == 0) {
      add(call);
    } else {
      all_to_all.count += call.count;
      all_to_all.data_type = call.data_type;
    }
  }
  all_to_all.count /= std::max<std::size_t>(count_messages(comm.launches), 1);
  for (std::size_t each = 0; each < all_to_alls; ++each) add(all_to_all);
  return ops;
}

/// The choice depends on this capture alone: a job may update one graph from another, which needs the same
/// shape.
bool choose_in_graph(Launches::Graph& graph, const stamps::Capture& capture, std::uint8_t function) {
  if (graph.capture != capture.id) graph = {.capture = capture.id};
  const bool repeats =
      std::exchange(graph.function, function) == function && capture.directly_follows(graph.last_node);
  graph.in_a_row = repeats ? graph.in_a_row + 1 : 0;
  return graph.in_a_row % kStampEveryInARow == 0;
}

bool choose_eagerly(RecordedComm& comm) {
  Launches& launches = comm.launches;
  const std::size_t messages = count_messages(launches);
  const bool exchanges = messages > 0 && count_all_to_alls(comm) > 0;
  const std::uint32_t number = launches.groups[messages < launches.calls.size() ? 0 : exchanges ? 1 : 2]++;
  if (!at_least(format::Level::launches)) return false;
  // Where NCCL's own events time the collectives, stamps are for what those get wrong.
  if (comm.subscription->has_channels() && !exchanges && comm.stale_channels.count() == 0) return false;
  return is_sampled(comm.told.id, number) &&
         launches.pacer.admits(hash_of(~comm.told.id, number), record::monotonic_ns());
}

void end_captured(RecordedComm& comm, void* stream, bool first) try {
  Launches& launches = comm.launches;
  const std::vector<format::OpRecord> ops =
      first ? captured_ops(comm, stream) : std::vector<format::OpRecord>{};
  const bool added = launches.stamper->add_captured(stream, launches.graph.number, comm.number, comm.told.id,
                                                    ops, launches.stamped);
  if (!added) warn_untimed();
  if (added && first) --detail.unseen_captures;
  const std::optional<stamps::Capture> capture = stamps::capture_of(stream);
  launches.graph.last_node = capture && !capture->last_nodes.empty() ? capture->last_nodes.front() : nullptr;
} catch (const std::exception&) {
  warn_untimed();
}

}  // namespace

void begin_group() noexcept {
  this_thread.group = record::next_id();
  this_thread.comms_in_group = 0;
}

bool note_call(RecordedComm& comm, const Call& call, void* stream, bool captured) noexcept {
  Launches& launches = comm.launches;
  if (launches.stamper == nullptr) return false;
  ThisThread& thread = this_thread;
  if (launches.group != thread.group) {
    // A launch that is missed as it is captured is missed for good.
    const bool may_go_unreported =
        captured || (call.function == format::kBroadcastCode && comm.told.version >= 6);
    if (may_go_unreported || (!launches.launched && !launches.calls.empty()))
      comm.subscription->unreported_launches.redirect();
    launches.group = thread.group;
    launches.calls.clear();
    launches.launched = false;
    thread.last_called = &comm;
    ++thread.comms_in_group;
  }
  // With kernel events, NCCL reports and numbers replays itself. The level does not matter here: ranks change
  // it at different moments, and their counts must stay alike.
  if (captured && comm.subscription->has_channels()) return false;
  if (captured && launches.calls.empty()) ++detail.unseen_captures;
  launches.captured = captured;
  comm.unlaunched_on.store(stream_key(stream), kRelaxed);
  try {
    launches.calls.push_back(call);
  } catch (const std::bad_alloc&) {
    return false;
  }
  return true;
}

bool begin_launch(RecordedComm& comm, void* stream) noexcept {
  Launches& launches = comm.launches;
  if (launches.calls.empty()) return false;
  const bool first = !std::exchange(launches.launched, true);
  comm.unlaunched_on.store(0, kRelaxed);
  if (launches.captured) {
    const std::optional<stamps::Capture> capture = stamps::capture_of(stream);
    if (!capture || !launches.stamper->is_current()) return warn_untimed(), false;
    if (first) launches.stamped = choose_in_graph(launches.graph, *capture, launches.calls.front().function);
  } else {
    if (first) launches.stamped = choose_eagerly(comm);
    if (first && launches.stamped) launches.id = record::next_id();
    if (launches.stamped && !(launches.stamper->is_current() &&
                              launches.stamper->stamp(stream, stamps::StampKind::start, launches.id))) {
      launches.stamped = false;
      warn_untimed();
    }
  }
  this_thread.launch = {&comm, stream, first};
  return true;
}

void end_launch() noexcept {
  const auto [comm, stream, first] = std::exchange(this_thread.launch, {});
  if (comm == nullptr) return;
  Launches& launches = comm->launches;
  if (launches.captured) return end_captured(*comm, stream, first);
  if (!launches.stamped) return;
  if (!launches.stamper->stamp(stream, stamps::StampKind::end, launches.id)) {
    launches.stamped = false;
    return warn_untimed();
  }
  for (const Call& call : launches.calls) {
    if (first && call.id != 0) record::append(format::LaunchedOp{call.id, launches.id});
  }
}

std::uint8_t stream_number(void* stream) noexcept {
  static constinit std::array<std::atomic<std::uintptr_t>, 127> streams{};
  const std::uintptr_t key = stream_key(stream);
  for (std::size_t at = 0; at < streams.size(); ++at) {
    std::uintptr_t held = streams[at].load(kRelaxed);
    if (held == key ||
        (held == 0 && (streams[at].compare_exchange_strong(held, key, kRelaxed) || held == key)))
      return static_cast<std::uint8_t>(at + 1);
  }
  return 0;
}

}  // namespace collsight::nccl
