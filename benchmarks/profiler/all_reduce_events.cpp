#include "all_reduce_events.hpp"

#include <unistd.h>

namespace collsight::benchmark {

using namespace nccl;

AllReduceEvents::AllReduceEvents(const PluginV5& plugin, void* context, int mask)
    : plugin_(plugin), context_(context) {
  for (int type = 1; type <= kKernelLaunch; type *= 2) raised_ |= (mask & bits_raising(type)) != 0 ? type : 0;
  call_.collective_call = {.function = "AllReduce", .count = 1024, .data_type = "ncclFloat32"};
  collective_.collective = {{.function = "AllReduce",
                             .count = 1024,
                             .data_type = "ncclFloat32",
                             .channels = 1,
                             .warps = 16,
                             .algorithm = "RING",
                             .protocol = "LL"}};
  channel_.kernel_channel = {.gpu_ns = 1'000'000'000};
  proxy_op_.proxy_op = {.pid = ::getpid(), .peer = 1, .steps = 2, .chunk_bytes = 32768};
}

inline void* AllReduceEvents::start(Event& event, void* parent) {
  void* handle = nullptr;
  if ((event.type & static_cast<unsigned>(raised_)) == 0) return handle;
  event.parent = parent;
  ++callbacks_;
  plugin_.start(context_, &handle, &event);
  return handle;
}

inline void AllReduceEvents::state(void* handle, int state, std::uint64_t value) {
  if (handle == nullptr) return;
  StateArguments arguments{value};
  ++callbacks_;
  plugin_.state(handle, state, &arguments);
}

inline void AllReduceEvents::stop(void* handle) {
  if (handle == nullptr) return;
  ++callbacks_;
  plugin_.stop(handle);
}

void* AllReduceEvents::enqueue() {
  void* group_call = start(group_call_, nullptr);
  state(group_call, kGroupBegun);
  void* call = start(call_, group_call);
  stop(call);
  state(group_call, kGroupEnds);
  stop(start(launch_, group_call));
  collective_.collective.group = start(group_, nullptr);
  void* op = start(collective_, call);
  stop(op);
  stop(collective_.collective.group);
  stop(group_call);
  ++collective_.collective.seq;
  return op;
}

void AllReduceEvents::transfer(void* op, bool sends) {
  constexpr std::uint64_t kStepBytes = 4096;
  proxy_op_.proxy_op.sends = sends ? 1 : 0;
  void* transfer = start(proxy_op_, op);
  state(transfer, kProxyOpRuns);
  for (int number = 0; number < proxy_op_.proxy_op.steps; ++number) {
    step_.step = number;
    void* step = start(step_, transfer);
    state(step, sends ? kSendAwaitsGpu : kRecvAwaitsWire, kStepBytes);
    state(step, sends ? kSendAwaitsCredit : kRecvAwaitsFlush, kStepBytes);
    state(step, sends ? kSendAwaitsWire : kRecvAwaitsGpu, kStepBytes);
    stop(step);
  }
  stop(transfer);
}

std::uint64_t AllReduceEvents::play_starts(std::uint64_t collectives) {
  callbacks_ = 0;
  for (std::uint64_t done = 0; done < collectives; ++done) {
    start(collective_, start(call_, nullptr));
    ++collective_.collective.seq;
  }
  return callbacks_;
}

std::uint64_t AllReduceEvents::play(std::uint64_t collectives) {
  constexpr std::uint64_t kKernelNs = 30'000;
  callbacks_ = 0;
  for (std::uint64_t done = 0; done < collectives; ++done) {
    void* sleep = start(control_, nullptr);
    state(sleep, kProxySleeps);
    void* op = enqueue();
    state(sleep, kProxyWakes);
    stop(sleep);
    void* append = start(control_, nullptr);
    state(append, kProxyAppends);
    state(append, kProxyAppended, 3);
    stop(append);

    void* channel = start(channel_, op);
    transfer(op, true);
    transfer(op, false);
    state(channel, kChannelStops, channel_.kernel_channel.gpu_ns += kKernelNs);
    stop(channel);
  }
  return callbacks_;
}

}  // namespace collsight::benchmark
