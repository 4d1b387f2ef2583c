// What `compare --json` prints.
#pragma once

#include "output/text/comparison.hpp"

namespace collsight {

std::string comparison_json(const compare::Comparison& comparison, const ComparedSides& sides);

}  // namespace collsight
