// The folder in which a run of `check` leaves all that it has.
#pragma once

#include <filesystem>

#include "base/files.hpp"
#include "launch/placement.hpp"
#include "model/run_folder.hpp"

namespace collsight::check {

/// `chosen`, or else a new folder in collsight-runs, named for the time or for the launcher's job.
RunFolder choose_run_folder(const std::filesystem::path& chosen, const launch::Placement& placement);

/// Refuses a baseline that a run in the `chosen` folder would remove.
void require_baseline_kept(const std::filesystem::path& chosen, const std::filesystem::path& baseline);

/// Makes the folder, and removes what an earlier run wrote there and nothing else. No other run can use the
/// folder while the result is open.
Descriptor claim_run_folder(const RunFolder& folder, const launch::Placement& placement);

}  // namespace collsight::check
