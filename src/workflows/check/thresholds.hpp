// The thresholds that a user gives to `check`.
#pragma once

#include "model/check_facts.hpp"
#include "worker/plan.hpp"

namespace collsight::check {

/// Reads "400" or "all_reduce=400,all_to_all=40". `Collective::unknown` stands for all that have none of
/// their own.
void parse_least_bandwidths(std::string_view text, Thresholds& thresholds);

/// Refuses a threshold that the sweep could not test.
void require_testable(const Thresholds& thresholds, const bench::SweepSpec& sweep, int ranks);

/// With a least bandwidth for just those of `collectives` that one holds for.
Thresholds thresholds_for(std::span<const Collective> collectives, Thresholds given);

}  // namespace collsight::check
