#include "probes/writer/clock.hpp"

#include <ctime>
#include <limits>

#if defined(__x86_64__)
#include <cpuid.h>
#endif

namespace collsight::record {
namespace {

bool counter_is_invariant() noexcept {
#if defined(__x86_64__)
  constexpr unsigned kPowerManagementLeaf = 0x80000007;
  constexpr unsigned kInvariantBit = 1U << 8U;
  unsigned unused = 0;
  unsigned features = 0;
  return __get_cpuid(kPowerManagementLeaf, &unused, &unused, &unused, &features) != 0 &&
         (features & kInvariantBit) != 0;
#elif defined(__aarch64__)
  return true;
#else
  return false;
#endif
}

std::int64_t now_on(clockid_t clock) noexcept {
  timespec time{};
  ::clock_gettime(clock, &time);
  return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

}  // namespace

const bool kCountsCycles = counter_is_invariant();

std::int64_t monotonic_ns() noexcept { return now_on(CLOCK_MONOTONIC); }

format::ClockPair read_clocks() noexcept {
  // The thread may be preempted between the readings, so keep the tightest of a few.
  format::ClockPair best{};
  std::uint64_t tightest = std::numeric_limits<std::uint64_t>::max();
  for (int attempt = 0; attempt < 4; ++attempt) {
    const std::uint64_t before = ticks();
    const std::int64_t monotonic = monotonic_ns();
    const std::uint64_t width = ticks() - before;
    if (width >= tightest) continue;
    tightest = width;
    best = {before + width / 2, monotonic, now_on(CLOCK_REALTIME)};
  }
  return best;
}

}  // namespace collsight::record
