// A recording's own collectives as measurements: a series for each function, size, type and number of ranks.
#pragma once

#include "analysis/matching/matches.hpp"
#include "model/measurements.hpp"

namespace collsight {

enum class RecordedTime : std::uint8_t {
  /// From the last rank's arrival, as a benchmark would have it. Only of collectives that no rank can finish
  /// alone: in the others, most of the data may have moved before the last rank came.
  moving,
  /// What the job paid: the mean over ranks, waiting included. Of sends and receives too.
  with_waiting,
};

/// After warm-up. A size that is unknown is 0.
std::vector<Series> recorded_times(const Matches& matches, RecordedTime which);

}  // namespace collsight
