// Which events one loaded NCCL library raises. It has one mask for all its communicators, and rereads it
// for every call.
#pragma once

#include <atomic>

#include "probes/format/level.hpp"
#include "probes/nccl/interface.hpp"
#include "probes/nccl/unreported_launches.hpp"

namespace collsight::nccl {

/// The mask that a level needs. Without `stamps`, level `launches` is level `kernels`.
int mask_for(format::Level level, bool stamps);

/// Kernel channels need care. NCCL's proxy finds a kernel's times by a count of work that the host and the
/// GPU each keep. Graph captures and sends to self put the two counts out of step, and a send and a receive
/// share one item of work. If the bit changed after any of those, the proxy could wait for a time that the
/// GPU never writes, and ncclCommDestroy would wait for the proxy. So from then on the bit stays as it is.
class Subscription {
 public:
  /// Before version 5 the probe cannot see a capture.
  Subscription(int* mask, int version) : mask_(mask), version_(version), channels_fixed_(version < 5) {}

  [[nodiscard]] const int* address() const { return mask_; }
  [[nodiscard]] bool has_channels() const noexcept {
    return (std::atomic_ref(*mask_).load(std::memory_order_relaxed) & kKernelChannel) != 0;
  }

  void fix_channels() noexcept { channels_fixed_.store(true, std::memory_order_relaxed); }

  /// The mask that the next plugin takes for NCCL's.
  [[nodiscard]] int* next_mask() { return &next_mask_; }
  [[nodiscard]] int next_wants() noexcept {
    return std::atomic_ref(next_mask_).load(std::memory_order_relaxed);
  }

  /// Asks for `wanted` and for what the next plugin wants. One thread at a time.
  void ask_for(int wanted);

  bool has_stamps = false;  ///< Whether its first communicator got them.
  UnreportedLaunches unreported_launches;

 private:
  static constexpr int kNotWritten = -1;

  int* mask_;
  int version_;
  std::atomic<bool> channels_fixed_;
  int next_mask_ = 0;
  int written_ = kNotWritten;
};

}  // namespace collsight::nccl
