// The main job: starts ranks, lets them sweep under the probes, and diagnoses the run.
#pragma once

#include <functional>
#include <optional>

#include "analysis/diagnose/diagnosis.hpp"
#include "analysis/diagnose/speed/slow_pairs.hpp"
#include "model/supervision.hpp"
#include "workflows/check/options.hpp"
#include "workflows/check/run_folder.hpp"

namespace collsight::check {

struct CheckResult {
  launch::Placement placement;
  bench::Plan plan;
  RunFolder folder;
  JobEnding outcome = JobEnding::finished;
  std::size_t planned_series = 0;
  Measurements measurements;         ///< As far as the run came.
  std::optional<Trace> trace;        ///< None if nothing was recorded.
  std::optional<PairVerdict> pairs;  ///< None without a finished pairwise pass.
  bool speed_judged = false;
  Diagnosis diagnosis;  ///< With the ranks that died, hung or got wrong data among its findings.
};

struct CheckListener {
  std::function<void(const launch::Placement&)> starting;
  /// `doing` is such as "all_reduce of 1 MiB".
  std::function<void(std::size_t done, std::size_t planned, const std::string& doing)> progress;
};

/// Under a launcher, only rank 0 has a result and hears anything; the others stay until it has written
/// `folder.verdict()`, if the run failed. Throws if the ranks cannot start.
std::optional<CheckResult> run_check(const CheckOptions& options, const CheckListener& listener);

}  // namespace collsight::check
