// What `tune --json` prints.
#pragma once

#include "output/text/tuning.hpp"

namespace collsight {

std::string tuning_json(const TuningView& view);

}  // namespace collsight
