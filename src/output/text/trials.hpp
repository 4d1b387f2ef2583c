// The scores of fault trials: the confusion table, and each trial.
#pragma once

#include <string>
#include <vector>

#include "workflows/trials/score.hpp"

namespace collsight {

std::string trials_text(const std::vector<trials::Score>& scores);

}  // namespace collsight
