// What `collsight_socket_totals` gives a program that runs under the probe.
#pragma once

#include <cstddef>
#include <cstdint>

namespace collsight::socket_probe {

/// Alive at once. Only the counters in use take memory.
constexpr std::size_t kMostThreads = 4096;

/// One living thread's calls on TCP connections, since it began.
struct ThreadTotals {
  std::int32_t thread = 0;
  std::int32_t rank = -1;  ///< From `collsight_socket_rank`.
  std::uint64_t send_calls = 0;
  std::uint64_t recv_calls = 0;
  std::uint64_t send_bytes = 0;
  std::uint64_t recv_bytes = 0;
  std::uint64_t delayed_calls = 0;
};

/// Fills in up to `room` threads, and gives how many there are.
using TotalsFunction = std::size_t(ThreadTotals* threads, std::size_t room);

}  // namespace collsight::socket_probe
