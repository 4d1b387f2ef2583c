// A study's results as one HTML file that opens offline, and as JSON.
#pragma once

#include <string>

#include "workflows/lab/results.hpp"

namespace collsight {

std::string lab_report(const lab::Results& results);

/// One line, under the schema `collsight.lab/1`.
std::string lab_json_line(const lab::Results& results);

}  // namespace collsight
