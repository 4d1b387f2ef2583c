// Lets rank 0 decide which of a plan's sizes are still to be measured: only its host may have the results of
// an earlier run, and ranks with different plans would hang.
#pragma once

namespace collsight::bench {

/// For every worker. Rank 0's has a letter for each size of each stage: "1" to leave it out, else "0".
constexpr const char* kKnownSeriesVariable = "COLLSIGHT_KNOWN_SERIES";

}  // namespace collsight::bench
