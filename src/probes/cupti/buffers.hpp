// The bounded pool of buffers that CUPTI fills, and the queue in which full ones wait, oldest first.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

namespace collsight::cupti {

class Buffers {
 public:
  /// VTimeline's 32 MiB in smaller pieces: CUPTI may hold one for each thread that launches, and one
  /// unfinished kernel holds back every record in its buffer.
  static constexpr std::size_t kBytes = std::size_t{256} << 10U;
  static constexpr std::size_t kMost = 128;

  Buffers();

  /// Null when all are in use; CUPTI then counts what it drops.
  std::uint8_t* lend() noexcept;
  /// False if the buffer is not one that was lent.
  bool take_back(std::uint8_t* buffer, std::size_t valid_bytes) noexcept;

  std::optional<std::span<std::uint8_t>> next_full() noexcept;
  void recycle(std::uint8_t* buffer) noexcept;

  /// For how long CUPTI has held buffers without taking or returning one.
  [[nodiscard]] std::chrono::nanoseconds stalled_for() const noexcept;

 private:
  mutable std::mutex mutex_;
  std::size_t made_ = 0;
  std::vector<std::uint8_t*> free_;
  std::vector<std::uint8_t*> lent_;
  std::vector<std::span<std::uint8_t>> full_;
  std::chrono::steady_clock::time_point last_movement_;
};

}  // namespace collsight::cupti
