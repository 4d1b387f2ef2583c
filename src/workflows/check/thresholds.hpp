// Holds a sweep's speed against what the user expects: a least bus bandwidth, or an earlier run.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "analysis/diagnose/diagnosis.hpp"
#include "worker/plan.hpp"

namespace collsight::check {

struct Thresholds {
  /// In GB/s, for each collective's peak. `unknown` stands for all that have none of their own.
  std::map<Collective, double> least_bus_gbps;
  std::optional<Measurements> baseline;
  double tolerance = 0.1;  ///< The share by which a size may be slower than the baseline's.

  [[nodiscard]] bool any() const { return !least_bus_gbps.empty() || baseline; }
};

/// Reads "400" or "all_reduce=400,all_to_all=40".
void parse_least_bandwidths(std::string_view text, Thresholds& thresholds);

/// Refuses a threshold that the sweep could not test.
void require_testable(const Thresholds& thresholds, const bench::SweepSpec& sweep, int ranks);

/// Adds a finding for each threshold that was missed, and a note for each that was met. A
/// threshold with no measurement counts as missed.
void judge_speed(const Thresholds& thresholds, const bench::SweepSpec& sweep,
                 const Measurements& measurements, Diagnosis& diagnosis);

}  // namespace collsight::check
