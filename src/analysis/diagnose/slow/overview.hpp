// The figures of a diagnosis that accuse nobody: budgets, and who waited for whom.
#pragma once

#include "analysis/diagnose/diagnosis.hpp"
#include "analysis/matching/matches.hpp"

namespace collsight {

void add_overview(const Trace& trace, const Matches& matches, Diagnosis& diagnosis);

}  // namespace collsight
