// Which of a communicator's kernel channels have begun to report wrong times.
//
// Before interface 7, NCCL's host leaves two kinds of work out of the count by which it finds a kernel's
// times: a send to self, which every all-to-all has, and a graph replay when the last call was not captured.
// From then on such a channel reports each op at once, with the times of an earlier one.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>

namespace collsight::nccl {

class StaleChannels {
 public:
  /// The channels below this number are stale.
  [[nodiscard]] std::uint32_t count() const noexcept { return count_.load(std::memory_order_relaxed); }

  void note_call(bool captured) noexcept { last_call_captured_.store(captured, std::memory_order_relaxed); }

  void note_replay(int version) noexcept {
    if (version < kFixedIn && !last_call_captured_.load(std::memory_order_relaxed)) count_ = kAll;
  }

  /// It begins at channel 0. Only from version 5 on are its other channels the next ones.
  void note_send_to_self(int version, std::uint32_t channels) noexcept {
    if (version >= kFixedIn) return;
    const bool known = channels == 1 || (channels > 1 && version >= 5);
    count_.store(known ? std::max(count(), channels) : kAll, std::memory_order_relaxed);
  }

  void reset() noexcept { count_ = 0; }

 private:
  static constexpr int kFixedIn = 7;
  static constexpr std::uint32_t kAll = 256;

  std::atomic<std::uint32_t> count_{0};
  std::atomic<bool> last_call_captured_{false};
};

}  // namespace collsight::nccl
