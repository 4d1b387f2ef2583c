// Splits the time in collectives into parts that add up.
#pragma once

#include "analysis/diagnose/diagnosis.hpp"
#include "analysis/matching/matches.hpp"

namespace collsight {

/// The mean over its ranks. `match` must be timed.
Budget budget_of(const Trace& trace, const Match& match);

CollectiveSummary summarise(const Match& match, const Budget& budget);

/// Adds `weight` times `part`.
void add_to(Budget& sum, const Budget& part, double weight = 1);

}  // namespace collsight
