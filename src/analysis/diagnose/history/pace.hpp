// A job's usual pace, and the spells in which it was slower, from one rank's summary.
#pragma once

#include <optional>

#include "trace/history.hpp"

namespace collsight {

/// What a rank did in some time. A stretch that lies partly within it counts in part.
struct StretchSum {
  Nanos length{};
  Nanos busy{};
  double calls = 0;
  double timed = 0;
  double elements = 0;
  double written = 0;
  bool incomplete = false;
};

StretchSum activity_in(std::span<const RankStretch> stretches, std::span<const TimeSpan> spans);

struct PaceSpell {
  TimeSpans spans;  ///< Without the pauses in it, which are spells of their own.
  Nanos lost{};
  bool is_pause = false;
  /// A long spell comes in parts, since its cause may change. This is a later one.
  bool goes_on = false;
};

struct JobPace {
  TimeSpan usual;
  TimeSpan working;               ///< Without the job's set-up and its ending.
  TimeSpans judged;               ///< Where it made the usual mix of calls, and none are missing.
  std::vector<PaceSpell> spells;  ///< The costliest first.
};

struct PaceLimits {
  TimeSpan asked;
  Nanos iteration{};  ///< 0 if unknown.
  Nanos least_loss{};
};

/// Empty if the run is too short to show a usual pace.
std::optional<JobPace> find_job_pace(std::span<const RankStretch> stretches, const PaceLimits& limits);

}  // namespace collsight
