// Turns a writer's counter, and a GPU's timer, into the host's monotonic time.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "base/units.hpp"
#include "probes/format/layout.hpp"

namespace collsight {

class TickClock {
 public:
  /// `pairs` has at least one.
  explicit TickClock(std::vector<format::ClockPair> pairs);

  /// Quickest when each call is near the one before.
  [[nodiscard]] Nanos at(std::uint64_t ticks);
  [[nodiscard]] std::uint64_t ticks_at(Nanos time) const;
  [[nodiscard]] Nanos span(std::uint64_t ticks) const;
  /// The wall clock less the monotonic one, as the writer began.
  [[nodiscard]] Nanos wall_offset() const;

 private:
  std::vector<format::ClockPair> pairs_;
  std::vector<double> rates_;  ///< Nanoseconds a tick, from each pair to the next.
  double mean_rate_ = 1;
  std::size_t near_ = 0;
};

/// The host notices what a GPU did some time later, never earlier, so the smallest differences between the
/// two clocks are the true offset. That holds even when a starved proxy thread notices most things late.
class GpuClock {
 public:
  void observe(std::uint64_t gpu_ns, Nanos noticed);
  /// Call once, after the last `observe` and before `at`.
  void settle();
  [[nodiscard]] Nanos at(std::uint64_t gpu_ns, Nanos noticed);

 private:
  Nanos& offset_near(Nanos noticed);

  std::map<std::int64_t, Nanos> offsets_;  ///< By window of host time.
  std::pair<const std::int64_t, Nanos>* recent_ = nullptr;
};

}  // namespace collsight
