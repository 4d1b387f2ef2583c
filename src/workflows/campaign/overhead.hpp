// The fixed time that a framework adds to each call, for a cost table's durations.
#pragma once

#include <filesystem>
#include <map>
#include <utility>

#include "model/collective.hpp"

namespace collsight::campaign {

/// Microseconds, by collective and number of ranks. A pair that is missing has none.
using Overheads = std::map<std::pair<Collective, int>, double>;

/// A table with the columns op, num_devices and overhead_us.
Overheads read_overheads(const std::filesystem::path& file);

}  // namespace collsight::campaign
