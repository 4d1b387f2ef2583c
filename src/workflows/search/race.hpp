// The search proper: candidates race at each size, losers drop out, and crossovers are looked at closer.
#pragma once

#include "workflows/search/batch_timer.hpp"
#include "workflows/search/plan.hpp"

namespace collsight::search {

struct Race {
  std::vector<SizeSamples> sizes;  ///< Those that ran.
  std::vector<rules::Rule> rules;
};

Race run_race(const SearchPlan& plan, BatchTimer& timer);

}  // namespace collsight::search
