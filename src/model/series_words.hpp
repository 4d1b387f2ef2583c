// A series' configuration in words, which leave out what is unknown.
#pragma once

#include <string>

#include "model/measurements.hpp"

namespace collsight {

template <class Named>
std::string name_if_known(Named value) {
  return value == Named::unknown ? "" : std::string(name(value));
}

/// "ring, simple, 2 channels".
std::string choice_words(const Series& series);

}  // namespace collsight
