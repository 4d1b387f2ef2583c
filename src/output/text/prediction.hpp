// What `predict` found, in words: one collective's time, or a recorded job's cost.
#pragma once

#include "analysis/predict/workload.hpp"

namespace collsight {

std::string prediction_text(const predict::Prediction& prediction);
std::string bill_text(const predict::Bill& bill);
std::vector<std::string> cost_notes(const predict::Bill& bill);

}  // namespace collsight
