// Brings together what the recording shows, how the run ended and what its times can mean.
#pragma once

#include "workflows/check/check.hpp"

namespace collsight::check {

/// Fills in the run's trace and diagnosis. `failure` is the rank that ended it, if one did.
void conclude(CheckResult& run, const std::optional<Finding>& failure, const Thresholds& thresholds = {});

}  // namespace collsight::check
