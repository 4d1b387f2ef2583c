// The outer search, over variables that NCCL reads once: each sample is a new start of all ranks.
#pragma once

#include "workflows/search/batch_timer.hpp"
#include "workflows/search/plan.hpp"

namespace collsight::search {

/// Takes the best value of each variable in turn, and then tries the result against the settings that it
/// began with, on fresh starts. It leaves the timer on the settings that hold. Empty if none looked
/// better.
std::optional<tune::JudgedSettings> search_settings(const SearchPlan& plan, BatchTimer& timer);

}  // namespace collsight::search
