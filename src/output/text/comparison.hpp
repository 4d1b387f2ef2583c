// What `compare` prints.
#pragma once

#include "analysis/compare/compare.hpp"

namespace collsight {

struct ComparisonView {
  const compare::Comparison& comparison;
  std::vector<std::string> notes;   ///< Of reading the sources.
  std::optional<double> threshold;  ///< The share of --fail-on-regression.
  bool failed = false;
  bool all_sizes = false;
};

std::string comparison_text(const ComparisonView& view);
std::string comparison_json(const ComparisonView& view);

/// "all_reduce (in place) from 1 MiB to 1 GiB: 12% slower".
std::string stretch_text(const compare::Stretch& stretch);

}  // namespace collsight
