// The page of `tune`.
#pragma once

#include "output/text/tuning.hpp"

namespace collsight {

/// `measurements` gives the settings that the page lists, and may be null.
std::string tuning_page(const TuningView& view, const tune::Sweep& sweep, const Measurements* measurements);

}  // namespace collsight
