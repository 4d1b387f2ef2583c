// What `doctor` found, as one line of JSON. docs/check.md lists the keys.
#pragma once

#include <string>

#include "workflows/check/doctor.hpp"

namespace collsight {

std::string doctor_json(const check::Inventory& inventory);

}  // namespace collsight
