#include "probes/nccl/events.hpp"

#include "probes/nccl/communicator.hpp"
#include "probes/nccl/detail.hpp"
#include "probes/writer/cursor.hpp"

namespace collsight::nccl {
namespace {

using format::Level;
using format::MarkKind;
using format::StepState;

void mark(std::uint32_t id, MarkKind stage) { record::append(format::MarkRecord{id, stage}); }

void mark_call(MarkKind stage) {
  if (const std::uint32_t call = this_thread.marked_call; call != 0) mark(call, stage);
}

/// With PXN the context, too, is another process's, so this goes by the parent alone.
Handle start_transfer(Handle op, const ProxyOp& proxy_op) {
  if (!op.is(HandleKind::op, kWithSteps)) return {};
  const std::uint32_t id = record::next_id();
  record::append(
      format::TransferRecord{.id = id,
                             .op = op.id(),
                             .owner_pid = proxy_op.pid == detail.pid.load(kRelaxed) ? 0 : proxy_op.pid,
                             .peer = proxy_op.peer,
                             .steps = static_cast<std::uint32_t>(proxy_op.steps),
                             .channel = proxy_op.channel,
                             .sends = proxy_op.sends != 0});
  return {HandleKind::transfer, id};
}

Handle start_channel(Handle op, const KernelChannel& channel) {
  if (!op.is(HandleKind::op, kWithChannels) || channel.channel < op.detail() >> kStaleChannelsShift)
    return {};
  record::append(format::ChannelStart{op.id(), channel.channel, channel.gpu_ns});
  return {HandleKind::channel, op.id(), channel.channel};
}

/// Only the progress thread raises these, and always with the context of the communicator that owns it.
Handle start_control(Context context) {
  RecordedComm* comm = find_communicator(context);
  if (comm != nullptr && comm->progress_thread.load(kRelaxed) == 0) [[unlikely]]
    note_thread(comm->progress_thread, this_thread);
  return at_least(Level::steps) ? Handle{HandleKind::control, context.number} : Handle{};
}

Handle start_launch(Context context, void* stream) {
  RecordedComm* comm = find_communicator(context);
  const bool began = comm != nullptr && begin_launch(*comm, stream);
  mark_call(MarkKind::launching);
  return began || at_least(Level::steps) ? Handle{HandleKind::launch, record::next_id()} : Handle{};
}

void write_step(Handle step, StepState state, std::uint64_t bytes = 0) {
  const format::StepRecord record{step.id(), step.detail(), static_cast<std::uint8_t>(state)};
  if (bytes == 0) {
    record::append(record);
  } else {
    record::append(format::SizedStep{record, bytes});
  }
}

void enter_step_state(Handle step, int state, std::uint64_t bytes) {
  switch (state) {
    case kSendAwaitsGpu:
    case kRecvAwaitsGpu:
      return write_step(step, StepState::gpu);
    case kSendAwaitsCredit: {
      auto& awaiting = this_thread.awaiting_credit;
      std::uint64_t& last = awaiting[step.id() % awaiting.size()];
      if (last == step.bits()) return;
      last = step.bits();
      return write_step(step, StepState::credit);
    }
    case kSendAwaitsWire:
      return write_step(step, StepState::wire, bytes);
    case kRecvAwaitsWire:
      return write_step(step, StepState::wire);
    case kRecvAwaitsFlush:
      return write_step(step, StepState::flush, bytes);
    default:
      return;
  }
}

}  // namespace

Handle start_event(Context context, const Event& event) noexcept {
  const Handle parent(event.parent);
  switch (event.type) {
    case kProxyStep:
      if (parent.kind() != HandleKind::transfer) return {};
      return {HandleKind::step, parent.id(), static_cast<std::uint32_t>(event.step)};
    case kProxyOp:
      return start_transfer(parent, event.proxy_op);
    case kProxyControl:
      return start_control(context);
    case kKernelChannel:
      return start_channel(parent, event.kernel_channel);
    case kGroupCall:
      begin_group();
      return at_least(Level::steps) ? Handle{HandleKind::group_call, record::next_id()} : Handle{};
    case kKernelLaunch:
      return start_launch(context, event.launch_stream);
    case kGroup:
      // Without a handle here, older NCCL reports no collective, or does not number replays.
      return {HandleKind::unrecorded, record::next_id()};
    case kCollectiveCall:
    case kMessageCall:
    case kCollective:
    case kMessage:
    case kCopyCollective:
      return start_task(context, event);
    default:
      return {};
  }
}

void enter_state(Handle handle, int state, std::uint64_t value) noexcept {
  switch (handle.kind()) {
    case HandleKind::step:
      return enter_step_state(handle, state, value);
    case HandleKind::channel:
      if (state == kChannelStops) record::append(format::ChannelEnd{handle.id(), handle.detail(), value});
      return;
    case HandleKind::control:
      if (state == kProxySleeps) mark(handle.id(), MarkKind::proxy_sleeping);
      if (state == kProxyWakes) mark(handle.id(), MarkKind::proxy_woken);
      if (state == kProxyAppends) mark(handle.id(), MarkKind::proxy_appending);
      return;
    case HandleKind::group_call:
      if (state == kGroupEnds) mark_call(MarkKind::group_ending);
      return;
    default:
      return;
  }
}

void stop_event(Handle handle) noexcept {
  switch (handle.kind()) {
    case HandleKind::step:
      return write_step(handle, StepState::done);
    case HandleKind::transfer:
      return record::append(format::TransferEnd{handle.id()});
    case HandleKind::call:
      if (handle.is(HandleKind::call, kWithSteps)) mark(handle.id(), MarkKind::task_queued);
      return;
    case HandleKind::op:
      if (handle.is(HandleKind::op, kWithSteps)) mark(handle.id(), MarkKind::proxy_posted);
      return;
    case HandleKind::launch:
      mark_call(MarkKind::launched);
      return end_launch();
    case HandleKind::group_call:
      return mark_call(MarkKind::group_ended);
    default:
      return;
  }
}

}  // namespace collsight::nccl
