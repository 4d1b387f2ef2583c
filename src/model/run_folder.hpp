// The folder in which a run of `check` leaves all that it has.
#pragma once

#include <filesystem>

#include "model/measurements_file.hpp"

namespace collsight {

struct RunFolder {
  std::filesystem::path root;

  [[nodiscard]] std::filesystem::path measurements() const { return root / kMeasurementsName; }
  [[nodiscard]] std::filesystem::path recording() const { return root / "recording"; }
  [[nodiscard]] std::filesystem::path report() const { return root / "report.html"; }
  [[nodiscard]] std::filesystem::path verdict() const { return root / "verdict.json"; }
  [[nodiscard]] std::filesystem::path facts() const { return root / "facts.json"; }
  [[nodiscard]] std::filesystem::path pairs() const { return root / "pairs.csv"; }
  /// Each rank's log and progress.
  [[nodiscard]] std::filesystem::path ranks() const { return root / "ranks"; }
  /// A copy of the measurements that the run was held against.
  [[nodiscard]] std::filesystem::path baseline() const { return ranks() / "baseline.jsonl"; }
  /// Only while the ranks run.
  [[nodiscard]] std::filesystem::path scratch() const { return ranks() / "scratch"; }
};

}  // namespace collsight
