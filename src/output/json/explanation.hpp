// What `explain --json` prints.
#pragma once

#include "analysis/explain/explanation.hpp"

namespace collsight {

std::string explanation_json(const Explanation& explanation);

}  // namespace collsight
