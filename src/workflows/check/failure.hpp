// Names the rank that ended a run: by dying, by hanging or with wrong data.
#pragma once

#include <functional>
#include <optional>

#include "analysis/diagnose/speed/wrong_data.hpp"
#include "model/finding.hpp"
#include "model/measurements.hpp"
#include "model/supervision.hpp"

namespace collsight::check {

/// Empty if the run finished, or was interrupted with all its ranks alive. `log_of` gives a rank's log.
std::optional<Finding> find_failed_rank(const Supervision& watched,
                                        const std::function<std::string(int)>& log_of);

}  // namespace collsight::check
