// Reads the bytes that each rank of an all-to-all-v sends to each: a square of numbers, a sender a row.
#pragma once

#include <filesystem>
#include <vector>

#include "base/units.hpp"

namespace collsight::measure {

/// Blanks, tabs, commas or semicolons part the numbers, and `#` begins a comment. Each is multiplied by
/// `scale`.
std::vector<std::vector<Bytes>> read_traffic_matrix(const std::filesystem::path& file, double scale);

}  // namespace collsight::measure
