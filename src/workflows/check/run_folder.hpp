// The folder in which a run of `check` leaves all that it has.
#pragma once

#include <filesystem>

#include "base/files.hpp"
#include "launch/placement.hpp"
#include "model/measurements_file.hpp"

namespace collsight::check {

struct RunFolder {
  std::filesystem::path root;

  [[nodiscard]] std::filesystem::path measurements() const { return root / kMeasurementsName; }
  [[nodiscard]] std::filesystem::path recording() const { return root / "recording"; }
  [[nodiscard]] std::filesystem::path report() const { return root / "report.html"; }
  [[nodiscard]] std::filesystem::path verdict() const { return root / "verdict.json"; }
  [[nodiscard]] std::filesystem::path pairs() const { return root / "pairs.csv"; }
  /// Each rank's log and progress.
  [[nodiscard]] std::filesystem::path ranks() const { return root / "ranks"; }
  /// Only while the ranks run.
  [[nodiscard]] std::filesystem::path scratch() const { return ranks() / "scratch"; }
};

/// `chosen`, or else a new folder in collsight-runs, named for the time or for the launcher's job.
RunFolder choose_run_folder(const std::filesystem::path& chosen, const launch::Placement& placement);

/// Refuses a baseline that a run in the `chosen` folder would remove.
void require_baseline_kept(const std::filesystem::path& chosen, const std::filesystem::path& baseline);

/// Makes the folder, and removes what an earlier run wrote there and nothing else. No other run can use the
/// folder while the result is open.
Descriptor claim_run_folder(const RunFolder& folder, const launch::Placement& placement);

}  // namespace collsight::check
