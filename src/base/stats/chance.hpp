// How likely a result is to come from chance alone.
#pragma once

#include <cstddef>

namespace collsight {

/// The chance of `hits` or more in `tries`, where each try hits with the chance `each`.
double chance_of_at_least(std::size_t hits, std::size_t tries, double each);

}  // namespace collsight
