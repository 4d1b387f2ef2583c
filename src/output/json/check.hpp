// A run of `check` as one line of JSON. docs/check.md lists the keys.
#pragma once

#include <string>

#include "output/json/json.hpp"
#include "workflows/check/check.hpp"

namespace collsight {

std::string check_json(const check::CheckResult& run);

}  // namespace collsight
