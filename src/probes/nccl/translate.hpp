// Events of versions 1 to 4 in the form of version 5, and back.
#pragma once

#include "probes/nccl/names.hpp"
#include "probes/nccl/old_interface.hpp"

namespace collsight::nccl {
namespace translation {

inline void assign(const char*& to, const char* from, NameList /*names*/) { to = from; }
inline void assign(const char*& to, std::uint8_t from, NameList names) { to = name_in(names, from); }
inline void assign(std::uint8_t& to, const char* from, NameList names) { to = code_in(names, from); }

void copy_collective(auto& to, const auto& from) {
  to = {};
  to.seq = from.seq;
  to.send_buffer = from.send_buffer;
  to.recv_buffer = from.recv_buffer;
  to.count = from.count;
  to.root = from.root;
  to.channels = from.channels;
  to.warps = from.warps;
  assign(to.function, from.function, kFunctions);
  assign(to.data_type, from.data_type, kDataTypes);
  assign(to.algorithm, from.algorithm, kAlgorithms);
  assign(to.protocol, from.protocol, kProtocols);
}

void copy_message(auto& to, const auto& from) {
  to = {};
  to.buffer = from.buffer;
  to.count = from.count;
  to.peer = from.peer;
  assign(to.function, from.function, kFunctions);
  assign(to.data_type, from.data_type, kDataTypes);
  if constexpr (requires { to.channels = from.channels; }) to.channels = from.channels;
}

template <class To, class From>
To converted(const From& from) {
  To to{.type = static_cast<decltype(To::type)>(from.type), .parent = from.parent, .rank = from.rank};
  if (from.type == kCollective) copy_collective(to.collective, from.collective);
  if (from.type == kMessage) copy_message(to.message, from.message);
  if (from.type == kProxyOp) to.proxy_op = from.proxy_op;
  if (from.type == kProxyStep) to.step = from.step;
  if (from.type == kKernelChannel) to.kernel_channel = from.kernel_channel;
  if (from.type == kNetPlugin) to.net_plugin = from.net_plugin;
  return to;
}

}  // namespace translation

/// Where a collective or a message names its group; null for other events.
inline void** group_of(Event& event) {
  return event.type == kCollective ? &event.collective.group
         : event.type == kMessage  ? &event.message.group
                                   : nullptr;
}

template <class Old>
Event upgraded(const Old& old) {
  auto event = translation::converted<Event>(old);
  if (void** group = group_of(event)) {
    *group = event.parent;
    event.parent = nullptr;
  }
  if (Old::kVersion < 4 && event.type == kKernelChannel) event.kernel_channel.gpu_ns = 0;
  return event;
}

/// Before version 4, each collective and message carries its communicator's id and name.
template <class Old>
Old downgraded(Event event, std::uint64_t comm_id, const char* comm_name) {
  if (void** group = group_of(event)) event.parent = *group;
  Old old = translation::converted<Old>(event);
  if constexpr (Old::kVersion < 4) {
    const auto introduce = [&](auto& task) {
      task.comm_id = comm_id;
      task.comm_name = comm_name;
    };
    if (event.type == kCollective) introduce(old.collective);
    if (event.type == kMessage) introduce(old.message);
  }
  return old;
}

}  // namespace collsight::nccl
