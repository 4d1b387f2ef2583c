// One collective's path through NCCL, for the terminal and as JSON.
#pragma once

#include <string>

#include "analysis/explain/explanation.hpp"

namespace collsight {

std::string explanation_text(const Explanation& explanation);
std::string explanation_json_line(const Explanation& explanation);

}  // namespace collsight
