// A stretch of time, which may be open at either end, and sets of those.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "base/units.hpp"

namespace collsight {

struct TimeSpan {
  Nanos from = Nanos::min();
  Nanos until = Nanos::max();

  bool operator==(const TimeSpan&) const = default;

  [[nodiscard]] bool empty() const { return until <= from; }
  /// Both ends must be given.
  [[nodiscard]] Nanos length() const { return empty() ? Nanos{} : until - from; }
  [[nodiscard]] bool holds(Nanos time) const { return from <= time && time < until; }
  [[nodiscard]] TimeSpan within(const TimeSpan& other) const {
    return {std::max(from, other.from), std::min(until, other.until)};
  }
  /// An open end stays open.
  [[nodiscard]] TimeSpan moved(Nanos from_by, Nanos until_by) const {
    const auto move = [](Nanos time, Nanos by) {
      return time == Nanos::min() || time == Nanos::max() ? time : time + by;
    };
    return {move(from, from_by), move(until, until_by)};
  }
};

/// In order, with none that is empty or touches another.
using TimeSpans = std::vector<TimeSpan>;

TimeSpans united(std::vector<TimeSpan> spans);
TimeSpans within(std::span<const TimeSpan> spans, const TimeSpan& bounds);
/// The parts of `whole` that none of `spans` holds.
TimeSpans without(const TimeSpan& whole, std::span<const TimeSpan> spans);
Nanos length_of(std::span<const TimeSpan> spans);

}  // namespace collsight
