// What `predict --json` prints.
#pragma once

#include "output/text/prediction.hpp"

namespace collsight {

std::string prediction_json(const predict::Prediction& prediction);
std::string cost_json(const predict::WorkloadCost& cost);

}  // namespace collsight
