// The phases of a search: settings, the race of candidates, and the proof of its rules.
#pragma once

#include "workflows/search/batch_timer.hpp"
#include "workflows/search/plan.hpp"

namespace collsight::search {

/// Takes the best value of each variable in turn, and then tries the result against the settings that it
/// began with, on fresh starts. It leaves the timer on the settings that hold. Empty if none looked
/// better.
std::optional<tune::JudgedSettings> search_settings(const SearchPlan& plan, BatchTimer& timer);

struct Race {
  std::vector<SizeSamples> sizes;  ///< Those that ran.
  std::vector<rules::Rule> rules;
};

Race run_race(const SearchPlan& plan, BatchTimer& timer);

/// Tries each rule at both its ends, and at those of `uses` that it covers. A rule holds if it surely gains
/// over its sizes together, and loses at none.
std::vector<tune::Judged> prove(std::span<const rules::Rule> rules, std::span<const tune::SizeUse> uses,
                                BatchTimer& timer);

/// The stretches of a rule that lie between the sizes at which it lost. They are yet to be proven.
std::vector<rules::Rule> without_losses(const tune::Judged& judged);

/// Adds where and how long the rules were tried, and what those that hold would save a workload.
void conclude_tuning(tune::Tuning& tuning, const SearchPlan& plan, BatchTimer& timer);

}  // namespace collsight::search
