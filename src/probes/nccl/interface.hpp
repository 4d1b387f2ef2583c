// NCCL's profiler interface, versions 5 to 7. Each only adds to the one before, so one set of structures
// serves all three. NCCL does not install its own declarations.
#pragma once

#include <cstddef>
#include <cstdint>

namespace collsight::nccl {

constexpr int kNewestInterface = 7;

/// An event's type, and its bit in the mask.
enum EventType : int {
  kGroup = 1 << 0,
  kCollective = 1 << 1,
  kMessage = 1 << 2,
  kProxyOp = 1 << 3,
  kProxyStep = 1 << 4,
  kProxyControl = 1 << 5,
  kKernelChannel = 1 << 6,
  kNetPlugin = 1 << 7,
  kGroupCall = 1 << 8,
  kCollectiveCall = 1 << 9,
  kMessageCall = 1 << 10,
  kKernelLaunch = 1 << 11,
  kCopyCollective = 1 << 12,
  kCopySync = 1 << 13,
  kCopyBatch = 1 << 14,
  kKernelPhase = 1 << 15,
};

/// The types that a version has.
constexpr int types_of(int version) {
  const EventType last = version <= 2   ? kProxyControl
                         : version <= 4 ? kNetPlugin
                         : version == 5 ? kKernelLaunch
                         : version == 6 ? kCopyBatch
                                        : kKernelPhase;
  return 2 * last - 1;
}

/// The bits of a mask that make NCCL raise events of `type`: asking for a child brings its parents.
constexpr int bits_raising(int type) {
  constexpr int kUnderOp = kProxyOp | kProxyStep | kNetPlugin | kKernelChannel | kKernelPhase;
  constexpr int kCopies = kCopyCollective | kCopySync | kCopyBatch;
  switch (type) {
    case kGroupCall:
      return ~kProxyControl;
    case kCollectiveCall:
      return type | kCollective | kUnderOp | kCopies;
    case kMessageCall:
      return type | kMessage | kUnderOp;
    case kGroup:
      return type | kCollective | kMessage | kUnderOp;
    case kCollective:
    case kMessage:
      return type | kUnderOp;
    case kProxyOp:
      return type | kProxyStep | kNetPlugin;
    case kProxyStep:
      return type | kNetPlugin;
    case kKernelChannel:
      return type | kKernelPhase;
    case kCopyCollective:
      return kCopies;
    default:
      return type;
  }
}

/// A step's states mark the start of a wait.
enum State : int {
  kSendAwaitsGpu = 8,
  kSendAwaitsWire = 9,
  kRecvAwaitsWire = 10,
  kRecvAwaitsFlush = 11,
  kRecvAwaitsGpu = 12,
  kProxyIdle = 13,
  kProxySleeps = 15,
  kProxyWakes = 16,
  kProxyAppends = 17,
  kProxyAppended = 18,
  kProxyOpRuns = 19,
  kSendAwaitsCredit = 20,
  kChannelStops = 22,
  kGroupBegun = 23,
  kGroupEnds = 24,
};

struct ProxyOp {
  std::int32_t pid;
  std::uint8_t channel;
  int peer;
  int steps;
  int chunk_bytes;
  int sends;
};

struct KernelChannel {
  std::uint8_t channel;
  std::uint64_t gpu_ns;
};

struct NetPlugin {
  std::int64_t id;
  void* data;
};

struct CollectiveCall {
  const char* function;
  std::size_t count;
  const char* data_type;
  int root;
  void* stream;
  bool captured;
};

struct MessageCall {
  const char* function;
  std::size_t count;
  const char* data_type;
  void* stream;
  bool captured;
};

/// A copy-engine collective has the same members up to `data_type`.
struct CollectiveV4 {
  std::uint64_t seq;
  const char* function;
  const void* send_buffer;
  void* recv_buffer;
  std::size_t count;
  int root;
  const char* data_type;
  std::uint8_t channels;
  std::uint8_t warps;
  const char* algorithm;
  const char* protocol;
};

/// A send or a receive.
struct MessageV4 {
  const char* function;
  void* buffer;
  const char* data_type;
  std::size_t count;
  int peer;
  std::uint8_t channels;
};

template <class V4>
struct InGroup : V4 {
  void* group;
};
using CollectiveEvent = InGroup<CollectiveV4>;
using MessageEvent = InGroup<MessageV4>;
static_assert(sizeof(CollectiveEvent) == 88 && sizeof(MessageEvent) == 48);

struct Event {
  std::uint64_t type;
  void* parent;
  int rank;
  union {
    CollectiveCall collective_call;
    MessageCall message_call;
    CollectiveEvent collective;
    MessageEvent message;
    ProxyOp proxy_op;
    int step;
    KernelChannel kernel_channel;
    NetPlugin net_plugin;
    void* launch_stream;
  };
};
static_assert(sizeof(Event) == 112);

/// Version 7 appends members that the probe does not read.
struct EventV7 {
  Event event;
  const char* kernel_variant;
  bool symmetric;
  std::uint64_t user_tag;
};

/// Before version 4 only `appended_ops` has its place, and the structure is twice as long.
union StateArguments {
  std::size_t bytes;
  int appended_ops;
  std::uint64_t gpu_ns;
};

using Logger = void (*)(int level, unsigned long flags, const char* file, int line, const char* format, ...);

/// The data symbol `ncclProfiler_vN`. Its functions give 0 for success.
template <class Init, class Description>
struct Plugin {
  const char* name;
  Init* init;
  int (*start)(void* context, void** handle, Description* event);
  int (*stop)(void* handle);
  int (*state)(void* handle, int state, StateArguments* arguments);
  int (*finalize)(void* context);
};

using InitV5 = int(void** context, std::uint64_t id, int* mask, const char* name, int nodes, int ranks,
                   int rank, Logger logger);
using PluginV5 = Plugin<InitV5, Event>;

/// What `init` is told. Before version 4 it is told only the mask.
struct InitArguments {
  int version = 0;
  int* mask = nullptr;
  std::uint64_t id = 0;
  const char* name = nullptr;
  int nodes = 0;
  int ranks = 0;
  int rank = 0;
  Logger logger = nullptr;
};

}  // namespace collsight::nccl
