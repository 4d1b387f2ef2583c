// In a collective that every rank entered and none finished: the step that the others are stuck behind.
#pragma once

#include <optional>
#include <string>

#include "analysis/diagnose/hang/stalls.hpp"

namespace collsight {

struct StuckStep {
  int rank = 0;
  std::optional<int> peer;  ///< Empty if the rank's own GPU or proxy is what stands still.
  std::string evidence;
};

/// Empty without proxy steps.
std::optional<StuckStep> find_stuck_step(const Stall& stall);

}  // namespace collsight
