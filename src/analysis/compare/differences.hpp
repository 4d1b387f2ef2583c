// The settings and versions in which two sides differ.
#pragma once

#include "analysis/compare/compare.hpp"

namespace collsight::compare {

std::vector<Difference> differing_settings(std::span<const ComparedRun> before,
                                           std::span<const ComparedRun> after);

}  // namespace collsight::compare
