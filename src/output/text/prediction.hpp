// What `predict` prints: one collective's time, or a recorded job's bill.
#pragma once

#include <string>

#include "analysis/predict/workload.hpp"

namespace collsight {

std::string prediction_text(const predict::Prediction& prediction);
std::string prediction_json(const predict::Prediction& prediction);

std::string bill_text(const predict::Bill& bill);
std::string bill_json(const predict::Bill& bill);

}  // namespace collsight
