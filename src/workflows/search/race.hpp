// The search proper: candidates race at each size, losers drop out, and crossovers are looked at closer.
#pragma once

#include "workflows/search/plan.hpp"
#include "workflows/search/stopwatch.hpp"

namespace collsight::search {

/// One collective at one size.
struct Heat {
  tune::Use use;
  std::vector<Choice> running;  ///< The default is always among them.
  std::map<Choice, std::vector<double>> times_us;
};

struct Race {
  std::vector<Heat> heats;  ///< Those that ran.
  std::vector<rules::Rule> rules;
};

Race run_race(const SearchPlan& plan, Stopwatch& stopwatch);

}  // namespace collsight::search
