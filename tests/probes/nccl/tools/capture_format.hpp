// A capture is NCCL's callbacks as text, one a line. Threads, communicators and handles count from 1.
//
//   THREAD init COMM ID NODES RANKS RANK
//   THREAD start COMM HANDLE TYPE PARENT MEMBERS...
//   THREAD state HANDLE STATE VALUE
//   THREAD stop HANDLE
//   THREAD finalize COMM
#pragma once

#include <array>
#include <string_view>

#include "probes/nccl/interface.hpp"

namespace collsight::test {

/// By bit.
constexpr std::array<std::string_view, 16> kEventTypes{
    "group",      "collective", "message",         "proxy_op",     "step",   "control",         "channel",
    "net",        "group_call", "collective_call", "message_call", "launch", "copy_collective", "copy_sync",
    "copy_batch", "phase"};

/// Calls `visit` with the members that a line holds, in order. A process id of 0 is the capturing process's.
void visit_members(nccl::Event& event, auto visit) {
  const auto each = [&](auto&... members) { (visit(members), ...); };
  auto& collective = event.collective;
  auto& message = event.message;
  auto& op = event.proxy_op;
  switch (event.type) {
    case nccl::kCollectiveCall:
      return each(event.collective_call.function, event.collective_call.count,
                  event.collective_call.data_type, event.collective_call.root,
                  event.collective_call.captured);
    case nccl::kMessageCall:
      return each(event.message_call.function, event.message_call.count, event.message_call.data_type,
                  event.message_call.captured);
    case nccl::kCollective:
      return each(collective.group, collective.seq, collective.function, collective.count,
                  collective.data_type, collective.root, collective.channels, collective.algorithm,
                  collective.protocol);
    case nccl::kCopyCollective:
      return each(collective.seq, collective.function, collective.count, collective.data_type,
                  collective.root);
    case nccl::kMessage:
      return each(message.group, message.function, message.count, message.data_type, message.peer,
                  message.channels);
    case nccl::kProxyOp:
      return each(op.pid, op.channel, op.peer, op.steps, op.chunk_bytes, op.sends);
    case nccl::kProxyStep:
      return each(event.step);
    case nccl::kKernelChannel:
      return each(event.kernel_channel.channel, event.kernel_channel.gpu_ns);
    default:
      return;
  }
}

}  // namespace collsight::test
