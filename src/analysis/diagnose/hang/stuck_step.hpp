// In a collective that every rank entered and none finished: the step that the others are stuck behind.
#pragma once

#include <optional>
#include <string>

#include "analysis/diagnose/hang/stalls.hpp"

namespace collsight {

/// Empty without proxy steps.
std::optional<StuckStep> find_stuck_step(const Stall& stall);

}  // namespace collsight
