// The analyses of a benchmark's results and speed.
#pragma once

#include "model/check_facts.hpp"
#include "model/finding.hpp"
#include "trace/evidence.hpp"

namespace collsight {

/// Names the rank at fault where collsight's own benchmark found wrong results.
std::optional<Finding> find_wrong_data(const Measurements& measurements);

struct CurveFindings {
  std::vector<Finding> findings;  ///< At most a dip and an unstable for each configuration.
  bool judged_dips = false;       ///< Whether any had enough sizes.
  bool judged_spread = false;     ///< Whether any size had several samples.
};

/// The sizes that are slower than a curve's others allow, or do not repeat. `evidence` has measurements.
CurveFindings judge_curves(const Evidence& evidence);

/// Wrong results, runs that failed, dips and unstable sizes. True if it could rule them out.
bool judge_benchmarks(const Evidence& evidence, Assessment& assessment);

/// A finding for each threshold that was missed or not measured, and a note for each that was met.
void judge_thresholds(const Thresholds& thresholds, const Measurements& measurements, Assessment& assessment);

}  // namespace collsight
