// What `doctor` found, for the terminal.
#pragma once

#include <string>

#include "workflows/check/doctor.hpp"

namespace collsight {

std::string doctor_text(const check::Inventory& inventory);

}  // namespace collsight
