// A figure that a user's command prints, found by a regular expression.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace collsight::lab {

/// The median over the lines that have it. `pattern` must be a POSIX extended expression, whose first group
/// is the number.
std::optional<double> read_metric(const std::string& pattern, const std::filesystem::path& log);

}  // namespace collsight::lab
