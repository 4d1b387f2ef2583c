// NCCL's profiler interface, versions 1 to 4 (NCCL 2.23 to 2.27).
#pragma once

#include "probes/nccl/interface.hpp"

namespace collsight::nccl {

struct CommunicatorName {
  const char* comm_name;
  std::uint64_t comm_id;
};

struct CollectiveV1 : CommunicatorName {
  std::uint64_t seq;
  std::uint8_t function;
  const void* send_buffer;
  void* recv_buffer;
  std::size_t count;
  int root;
  std::uint8_t data_type;
  std::uint32_t reduction;
  std::size_t traffic_bytes;
  std::uint8_t channels;  ///< Up to version 3, the most that it may use.
  std::uint8_t warps;
  std::uint8_t algorithm;
  std::uint8_t protocol;
  int is_collnet;
  int is_nvls;
};

struct CollectiveV2 : CommunicatorName {
  std::uint64_t seq;
  const char* function;
  const void* send_buffer;
  void* recv_buffer;
  std::size_t count;
  int root;
  const char* data_type;
  std::size_t traffic_bytes;
  std::uint8_t channels;
  std::uint8_t warps;
  const char* algorithm;
  const char* protocol;
};

struct CollectiveV3 : CommunicatorName, CollectiveV4 {};
static_assert(sizeof(CollectiveV1) == 96 && sizeof(CollectiveV2) == 104 && sizeof(CollectiveV3) == 96);

/// `Name` is a number in version 1, and text in versions 2 and 3.
template <class Name>
struct MessageV1To3 : CommunicatorName {
  Name function;
  void* buffer;
  Name data_type;
  std::size_t count;
  int peer;
};

/// The parent of a collective or a message is its group.
template <int Version, class OldCollective, class OldMessage>
struct OldEvent {
  static constexpr int kVersion = Version;

  std::uint8_t type;
  void* parent;
  int rank;
  union {
    OldCollective collective;
    OldMessage message;
    ProxyOp proxy_op;
    int step;
    KernelChannel kernel_channel;  ///< Has no time before version 4.
    NetPlugin net_plugin;
  };
};

using EventV1 = OldEvent<1, CollectiveV1, MessageV1To3<std::uint8_t>>;
using EventV2 = OldEvent<2, CollectiveV2, MessageV1To3<const char*>>;
using EventV3 = OldEvent<3, CollectiveV3, MessageV1To3<const char*>>;
using EventV4 = OldEvent<4, CollectiveV4, MessageV4>;

using InitV1 = int(void** context, int* mask);
using InitV4 = int(void** context, int* mask, const char* name, std::uint64_t id, int nodes, int ranks,
                   int rank, Logger logger);

using PluginV1 = Plugin<InitV1, EventV1>;
using PluginV2 = Plugin<InitV1, EventV2>;
using PluginV3 = Plugin<InitV1, EventV3>;
using PluginV4 = Plugin<InitV4, EventV4>;

}  // namespace collsight::nccl
