// Finds the sizes at which a benchmark is slower than its own other sizes allow, or does not repeat.
#pragma once

#include <vector>

#include "model/finding.hpp"
#include "trace/evidence.hpp"

namespace collsight {

struct CurveFindings {
  std::vector<Finding> findings;  ///< At most a dip and an unstable for each configuration.
  bool judged_dips = false;       ///< Whether any had enough sizes.
  bool judged_spread = false;     ///< Whether any size had several samples.
};

/// `evidence` has measurements.
CurveFindings judge_curves(const Evidence& evidence);

}  // namespace collsight
