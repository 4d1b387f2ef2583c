// One run of a user's own command.
#pragma once

#include <filesystem>

#include "workflows/lab/run.hpp"
#include "workflows/lab/testbed.hpp"

namespace collsight::lab {

/// Throws if the command fails, runs past its time or is interrupted. Its log goes into `folder`.
RunResult run_command(const Testbed& testbed, const Replicate& run, const std::filesystem::path& folder);

}  // namespace collsight::lab
