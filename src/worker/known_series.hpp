// Lets rank 0 decide which of a plan's sizes are still to be measured: only its host may have the results of
// an earlier run, and ranks with different plans would hang.
#pragma once

#include <span>
#include <string>

#include "worker/backend.hpp"

namespace collsight::bench {

/// For every worker. Rank 0's has a letter for each size of each stage: "1" to leave it out, else "0".
constexpr const char* kKnownSeriesVariable = "COLLSIGHT_KNOWN_SERIES";

/// Runs what is left of the plan. False if the variable is not set.
bool serve_rest_of_plan(std::span<const std::string> arguments, World& world);

}  // namespace collsight::bench
