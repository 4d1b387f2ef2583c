// What `doctor` found, for the terminal.
#pragma once

#include <string>

#include "workflows/check/doctor.hpp"

namespace collsight {

struct ComponentWords {
  std::string name;
  std::string problem;  ///< Empty if it was found, or nothing more is known.
  std::string enables;  ///< What does not work without it.
};

ComponentWords words_of(const check::Component& part);

/// Why `check` cannot run; empty if it can.
std::string obstacle_text(const check::Inventory& inventory);

std::string doctor_text(const check::Inventory& inventory);

}  // namespace collsight
