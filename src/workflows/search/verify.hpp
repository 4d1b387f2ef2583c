// Works out where each rule of a file takes effect on these ranks, and puts it to the proof there.
#pragma once

#include "workflows/search/plan.hpp"
#include "workflows/search/stopwatch.hpp"

namespace collsight::search {

/// In the order of the file. A rule that earlier ones cut into stretches is judged once for each.
tune::Tuning judge_rules(const SearchPlan& plan, std::span<const rules::Rule> rules, Stopwatch& stopwatch);

}  // namespace collsight::search
