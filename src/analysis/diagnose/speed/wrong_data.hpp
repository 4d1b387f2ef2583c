// Names the rank at fault where collsight's own benchmark found wrong results.
#pragma once

#include <optional>
#include <string_view>

#include "model/finding.hpp"
#include "model/measurements.hpp"

namespace collsight {

constexpr std::string_view kWrongDataAdvice =
    "Do not train here until it passes: look for memory errors (nvidia-smi -q -d ECC, dmesg) and for errors "
    "on the links.";

std::optional<Finding> find_wrong_data(const Measurements& measurements);

}  // namespace collsight
