// What each file descriptor was when it was last looked at. Safe in signal handlers and after `vfork`.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

namespace collsight::socket_probe {

/// One of the two values below, or a number that names one TCP socket.
using Stamp = std::uint32_t;
constexpr Stamp kUnknown = 0;
constexpr Stamp kNotTcp = 1;

/// Linux's default ceiling (fs.nr_open). Only the pages in use take memory.
constexpr unsigned kMostDescriptors = 1U << 20U;
inline constinit std::array<Stamp, kMostDescriptors> stamps{};

inline Stamp stamp_of(int descriptor) {
  const auto index = static_cast<unsigned>(descriptor);
  return index < kMostDescriptors ? std::atomic_ref(stamps[index]).load(std::memory_order_relaxed) : kNotTcp;
}

inline void set_stamp(int descriptor, Stamp stamp) {
  const auto index = static_cast<unsigned>(descriptor);
  if (index < kMostDescriptors && stamp_of(descriptor) != stamp) {
    std::atomic_ref(stamps[index]).store(stamp, std::memory_order_relaxed);
  }
}

/// Asks for another look at the next use. It ends nothing, so it does no harm when the descriptor is in fact
/// unchanged: a `vfork` child closes its own descriptors in its parent's memory.
inline void invalidate(int descriptor) { set_stamp(descriptor, kUnknown); }

}  // namespace collsight::socket_probe
