// The counter that stamps records: the cycle counter where it is invariant, else the monotonic clock.
#pragma once

#include <cstdint>

#include "probes/format/layout.hpp"

namespace collsight::record {

/// Set once, as the library loads.
extern const bool kCountsCycles;

std::int64_t monotonic_ns() noexcept;

inline std::uint64_t ticks() noexcept {
  if (!kCountsCycles) [[unlikely]]
    return static_cast<std::uint64_t>(monotonic_ns());
#if defined(__x86_64__)
  return __builtin_ia32_rdtsc();
#elif defined(__aarch64__)
  std::uint64_t count = 0;
  asm volatile("mrs %0, cntvct_el0" : "=r"(count));
  return count;
#else
  return 0;
#endif
}

format::ClockPair read_clocks() noexcept;

}  // namespace collsight::record
