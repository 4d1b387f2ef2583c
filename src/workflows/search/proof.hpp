// Tries rules against the default on fresh samples, taken in pairs.
#pragma once

#include "workflows/search/plan.hpp"
#include "workflows/search/stopwatch.hpp"

namespace collsight::search {

/// A rule, and the rising sizes at which to try it.
struct Claim {
  rules::Rule rule;
  std::vector<Bytes> sizes;
};

/// The rule at both its ends, and at those of `uses` that it covers.
Claim claim_of(const rules::Rule& rule, std::span<const tune::Use> uses);

/// A rule holds if it surely gains over its sizes together, and loses at none.
std::vector<tune::Judged> prove(std::span<const Claim> claims, Stopwatch& stopwatch);

/// The stretches of a rule that lie between the sizes at which it lost. They are yet to be proven.
std::vector<Claim> without_losses(const tune::Judged& judged);

/// The sum over a workload's uses. `settings` is the gain that all of them get besides.
tune::Saving predict_saving(std::span<const tune::Use> uses, std::span<const tune::Judged> rules,
                            const Ratio& settings);

}  // namespace collsight::search
