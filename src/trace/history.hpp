// What a rank's summary says, on the run's clock.
#pragma once

#include "base/time_span.hpp"
#include "probes/format/records.hpp"

namespace collsight {

/// See `format::StretchRecord`.
struct RankStretch {
  Nanos first{};
  Nanos last{};
  Nanos busy{};
  double elements = 0;
  std::uint32_t calls = 0;
  std::uint32_t timed = 0;
  Bytes written = 0;
  bool incomplete = false;
};

/// `origin` is the start of the run on the record's clock.
RankStretch stretch_of(const format::StretchRecord& record, Nanos origin,
                       const std::vector<RankStretch>& earlier);

/// See `format::CallsChecksum`.
struct CallSeries {
  std::uint64_t comm = 0;
  int use = 0;  ///< How many communicators of that id the rank had before.
  std::uint32_t first = 0;
  std::uint32_t calls = 0;
  std::uint32_t checksum = 0;
  TimeSpan span;
};

struct RankHistory {
  int rank = 0;
  std::vector<RankStretch> stretches;  ///< In order, and none overlaps another.
  std::vector<CallSeries> series;
};

/// How many calls one rank had made by each time. Within a stretch, calls are taken to come evenly.
class CallCount {
 public:
  CallCount() = default;
  explicit CallCount(std::span<const RankStretch> stretches);

  [[nodiscard]] double at(Nanos time) const;
  [[nodiscard]] double in(const TimeSpan& span) const { return at(span.until) - at(span.from); }
  /// The time by which it had made `more` calls than at `time`, or fewer. An open end if there is none.
  [[nodiscard]] Nanos after(Nanos time, double more) const;

 private:
  std::vector<std::pair<Nanos, double>> points_;
};

}  // namespace collsight
