// The callbacks that NCCL 2.28 makes for one 4 KiB all-reduce between two ranks over sockets, from one
// thread.
#pragma once

#include <cstdint>

#include "probes/nccl/interface.hpp"

namespace collsight::benchmark {

class AllReduceEvents {
 public:
  AllReduceEvents(const nccl::PluginV5& plugin, void* context, int mask);

  /// Gives the number of callbacks: as in NCCL, none outside the mask and none for a null handle.
  std::uint64_t play(std::uint64_t collectives);

  /// The same for the worst pattern, in which every callback writes a record: only the starts of calls and
  /// ops.
  std::uint64_t play_starts(std::uint64_t collectives);

 private:
  void* start(nccl::Event& event, void* parent);
  void state(void* handle, int state, std::uint64_t value = 0);
  void stop(void* handle);

  void* enqueue();
  void transfer(void* op, bool sends);

  const nccl::PluginV5& plugin_;
  void* context_;
  int raised_ = 0;
  std::uint64_t callbacks_ = 0;
  nccl::Event group_call_{nccl::kGroupCall}, call_{nccl::kCollectiveCall}, launch_{nccl::kKernelLaunch},
      group_{nccl::kGroup}, collective_{nccl::kCollective}, control_{nccl::kProxyControl},
      channel_{nccl::kKernelChannel}, proxy_op_{nccl::kProxyOp}, step_{nccl::kProxyStep};
};

}  // namespace collsight::benchmark
