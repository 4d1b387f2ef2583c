// The pairwise pass as a part of `check`: whether it runs, and what it adds to the verdict.
#pragma once

#include <optional>

#include "analysis/diagnose/diagnosis.hpp"
#include "analysis/diagnose/speed/slow_pairs.hpp"
#include "worker/pair_pass.hpp"
#include "workflows/check/options.hpp"
#include "workflows/check/run_folder.hpp"

namespace collsight::check {

std::optional<bench::PairPass> plan_pairs(const CheckOptions& options, const launch::Placement& placement,
                                          const RunFolder& folder);

/// Empty if the run has no finished pass. `measurements` are the run's own, and say how its ranks were
/// placed.
std::optional<PairVerdict> read_pairs(const RunFolder& folder, const Measurements& measurements);

/// A finding about a rank that the recording has named already becomes evidence for that one.
void add_pair_findings(const PairVerdict& pairs, Diagnosis& diagnosis);

}  // namespace collsight::check
