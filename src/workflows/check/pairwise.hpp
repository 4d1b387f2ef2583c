// Whether `check` has a pairwise pass, and with what size.
#pragma once

#include <optional>

#include "analysis/diagnose/diagnosis.hpp"
#include "worker/pair_pass.hpp"
#include "workflows/check/options.hpp"
#include "workflows/check/run_folder.hpp"

namespace collsight::check {

std::optional<bench::PairPass> plan_pairs(const CheckOptions& options, const launch::Placement& placement,
                                          const RunFolder& folder);

}  // namespace collsight::check
