// The scores of fault trials as one line of JSON.
#pragma once

#include "workflows/trials/score.hpp"

namespace collsight {

std::string trials_json_line(const std::vector<trials::Score>& scores);

}  // namespace collsight
