// Records what the program asks of NCCL: calls, and the collectives, sends and receives that they become.
#include <bit>
#include <new>

#include "probes/nccl/communicator.hpp"
#include "probes/nccl/detail.hpp"
#include "probes/nccl/events.hpp"
#include "probes/nccl/subscription.hpp"
#include "probes/writer/cursor.hpp"

namespace collsight::nccl {
namespace {

using format::Level;

/// Far above any job: it only keeps a corrupt peer from causing a huge allocation.
constexpr int kMostPeers = 1 << 20;

/// The same on both ends of a message.
bool is_op_sampled(const RecordedComm& comm, std::uint8_t function, std::uint32_t seq) {
  if (function == format::kRecvCode) function = format::kSendCode;
  return is_sampled(comm.told.id, std::uint64_t{function} << 32U | seq);
}

std::uint32_t channels_flag(const RecordedComm& comm) {
  return comm.subscription->has_channels() ? kWithChannels : HandleFlags{};
}

bool is_new_size(RecordedComm& comm, std::uint8_t function, std::uint64_t count) {
  if (function >= kFunctions.size()) return false;
  const std::uint64_t bit = std::bit_floor(count);
  if ((comm.called_sizes[function].load(kRelaxed) & bit) == bit) return false;
  comm.called_sizes[function].fetch_or(bit, kRelaxed);
  return true;
}

/// `called` is a `CollectiveCall` or a `MessageCall`, which has no root.
Handle start_call(RecordedComm& comm, Context context, const auto& called, int root, bool is_message) {
  const bool captured = called.captured;
  if (captured || is_message) comm.subscription->fix_channels();
  comm.stale_channels.note_call(captured);
  ThisThread& thread = this_thread;
  note_thread(comm.caller_thread, thread);
  const std::uint32_t id = record::next_id();
  thread.marked_call = 0;
  const std::uint8_t function = comm.called_function(kFunctions, called.function);
  const std::uint32_t flags = channels_flag(comm) | std::uint32_t{stream_number(called.stream)}
                                                        << kStreamShift;
  // A captured call does not run now, and would look like one that never got its op.
  if (captured) {
    const bool stamped =
        note_call(comm, {id, function, is_message, code_in(kDataTypes, called.data_type), called.count, root},
                  called.stream, true);
    return {HandleKind::call, id, flags | kCaptured | (stamped ? kStampedInGraph : HandleFlags{})};
  }

  record::append(format::CallRecord{.id = id, .comm = context.number, .function = function});
  if (!is_message && is_new_size(comm, function, called.count))
    record::append(format::CallSize{
        .count = called.count, .data_type = code_in(kDataTypes, called.data_type), .id = id});
  note_call(comm, {id, function, is_message}, called.stream, false);
  if (!at_least(Level::steps)) return {HandleKind::call, id, flags};
  const bool marked = is_message || function >= kFunctions.size() ||
                      is_op_sampled(comm, function, comm.next_seq[function].load(kRelaxed));
  if (marked) thread.marked_call = id;
  return {HandleKind::call, id, flags | (marked ? kWithSteps : HandleFlags{})};
}

/// What collectives and messages share. Before version 5 there is no call.
struct ParentCall {
  std::uint32_t id;
  std::uint8_t flags;
  bool has_channels;
  std::uint8_t stream = 0;
};

ParentCall origin_of(RecordedComm& comm, Handle call) {
  if (call.kind() != HandleKind::call) return {record::next_id(), 0, comm.subscription->has_channels()};
  const bool has_channels = call.is(HandleKind::call, kWithChannels);
  const auto stream = static_cast<std::uint8_t>(call.detail() >> kStreamShift);
  if (!call.is(HandleKind::call, kCaptured)) [[likely]]
    return {call.id(), 0, has_channels, stream};
  comm.stale_channels.note_replay(comm.told.version);
  // Without kernel channels, a replay is seen only by the ranks that use the network.
  const std::uint8_t flags = format::kFromGraph | (has_channels ? format::OpFlags{} : format::kUnnumbered);
  return {record::next_id(), flags, has_channels, stream};
}

Handle write_op(RecordedComm& comm, format::OpRecord op, bool has_channels) {
  std::uint32_t wanted = 0;
  if (at_least(Level::launches) && is_op_sampled(comm, op.function, op.seq)) {
    if (has_channels) wanted |= kWithChannels;
    if (at_least(Level::steps)) wanted |= kWithSteps;
  }
  const std::uint32_t stale = comm.stale_channels.count();
  if ((wanted & kWithChannels) != 0 && stale == 0) op.flags |= format::kTimed;
  if (comm.told.version < 5) tie_to_last_launch(comm, op);
  record::append(op);
  if (!comm.used.load(kRelaxed)) comm.used.store(true, kRelaxed);
  return wanted != 0 ? Handle{HandleKind::op, op.id, wanted | stale << kStaleChannelsShift} : Handle{};
}

Handle start_collective(RecordedComm& comm, Context context, const Event& event) {
  const CollectiveEvent& collective = event.collective;
  RecordedComm::Enqueued& enqueued = comm.enqueued;
  ParentCall origin = origin_of(comm, Handle(event.parent));
  format::OpRecord op{.id = origin.id,
                      .comm = context.number,
                      .function = enqueued.function(kFunctions, collective.function),
                      .count = collective.count,
                      .data_type = enqueued.data_type(kDataTypes, collective.data_type),
                      .flags = origin.flags,
                      .seq = static_cast<std::uint32_t>(collective.seq),
                      .order = enqueued.collectives,
                      .peer = collective.root,
                      .algorithm = format::kUnknownCode,
                      .protocol = format::kUnknownCode,
                      .stream = origin.stream};
  if (event.type == kCopyCollective) [[unlikely]] {
    // A captured one is reported as it is captured, and never as it runs.
    if ((origin.flags & format::kFromGraph) != 0) return {};
    op.flags |= format::kCopyEngine;
    origin.has_channels = false;
  } else {
    op.algorithm = enqueued.algorithm(kAlgorithms, collective.algorithm);
    op.protocol = enqueued.protocol(kProtocols, collective.protocol);
    if (comm.told.version >= 4) op.channels = collective.channels;
    if (op.function < kFunctions.size() && (op.flags & format::kUnnumbered) == 0) {
      std::atomic<std::uint32_t>& next = comm.next_seq[op.function];
      // Before version 5, a repeated number is the only sign of a replay.
      if (comm.told.version < 5 && next.load(kRelaxed) == op.seq + 1) op.flags |= format::kUnnumbered;
      next.store(op.seq + 1, kRelaxed);
    }
  }
  if ((op.flags & format::kUnnumbered) == 0) ++enqueued.collectives;
  return write_op(comm, op, origin.has_channels);
}

/// Null if the peer is out of bounds. It allocates only for a peer above all earlier ones.
std::uint32_t* message_count(RecordedComm::Enqueued& enqueued, int peer, bool receives) {
  if (peer < 0 || peer >= kMostPeers) return nullptr;
  const auto place = static_cast<std::size_t>(peer);
  try {
    if (place >= enqueued.messages.size()) enqueued.messages.resize(place + 1);
  } catch (const std::bad_alloc&) {
    return nullptr;
  }
  return &enqueued.messages[place][receives ? 1 : 0];
}

Handle start_message(RecordedComm& comm, Context context, const Event& event) {
  const MessageEvent& message = event.message;
  RecordedComm::Enqueued& enqueued = comm.enqueued;
  const ParentCall origin = origin_of(comm, Handle(event.parent));
  format::OpRecord op{.id = origin.id,
                      .comm = context.number,
                      .function = enqueued.function(kFunctions, message.function),
                      .count = message.count,
                      .data_type = enqueued.data_type(kDataTypes, message.data_type),
                      .flags = origin.flags,
                      .order = enqueued.collectives,
                      .peer = message.peer,
                      .algorithm = format::kUnknownCode,
                      .protocol = format::kUnknownCode,
                      .channels = message.channels,
                      .stream = origin.stream};
  std::uint32_t* count = message_count(enqueued, message.peer, op.function == format::kRecvCode);
  if (count == nullptr) op.flags |= format::kUnnumbered;
  if ((op.flags & format::kUnnumbered) == 0) op.seq = (*count)++;
  if (message.peer == event.rank) {
    comm.stale_channels.note_send_to_self(comm.told.version, message.channels);
    if (comm.told.version < 5) comm.launches.exchanges = true;
  }
  return write_op(comm, op, origin.has_channels);
}

}  // namespace

Handle start_task(Context context, const Event& event) noexcept {
  RecordedComm* comm = find_communicator(context);
  if (comm == nullptr) return {};
  switch (event.type) {
    case kCollectiveCall:
      // From 2.29 on, broadcasts from several roots may be fused into work that the host does not count.
      if (event.collective_call.root != 0 && comm->told.version >= 6) comm->subscription->fix_channels();
      return start_call(*comm, context, event.collective_call, event.collective_call.root, false);
    case kMessageCall:
      return start_call(*comm, context, event.message_call, -1, true);
    default:
      // Stamps record the replays on every rank, and NCCL reports them only on those that use the network.
      if (comm->ignores_reports.load(kRelaxed) || Handle(event.parent).is(HandleKind::call, kStampedInGraph))
        return {};
      return event.type == kMessage ? start_message(*comm, context, event)
                                    : start_collective(*comm, context, event);
  }
}

}  // namespace collsight::nccl
