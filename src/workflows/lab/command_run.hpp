// One run of a user's own command.
#pragma once

#include <filesystem>
#include <optional>

#include "workflows/lab/run.hpp"
#include "workflows/lab/testbed.hpp"

namespace collsight::lab {

/// Throws if the command fails, runs past its time or is interrupted. Its log goes into `folder`.
RunResult run_command(const Testbed& testbed, const Replicate& run, const std::filesystem::path& folder);

/// The median over the lines that have it. `pattern` must be an RE2 expression, whose first group
/// is the number.
std::optional<double> read_metric(const std::string& pattern, const std::filesystem::path& log);

}  // namespace collsight::lab
