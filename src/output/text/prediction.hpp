// What `predict` found, in words: one collective's time, or a recorded job's cost.
#pragma once

#include "analysis/predict/workload.hpp"

namespace collsight {

std::string prediction_text(const predict::Prediction& prediction);
std::string cost_text(const predict::WorkloadCost& cost);
std::vector<std::string> cost_notes(const predict::WorkloadCost& cost);

}  // namespace collsight
