// The files of a set of trials.
#pragma once

#include <filesystem>
#include <vector>

#include "worker/trial.hpp"

namespace collsight::trials {

struct TrialFolder {
  std::filesystem::path path;

  [[nodiscard]] std::filesystem::path plan() const { return path / "trials.jsonl"; }
  [[nodiscard]] std::filesystem::path table() const { return path / "table.jsonl"; }
  [[nodiscard]] std::filesystem::path logs(const std::string& of) const { return path / "logs" / of; }
  [[nodiscard]] std::filesystem::path recording(const Trial& trial) const;
  /// Each iteration's microseconds as the program itself timed them, one a line. Written as the trial ends.
  [[nodiscard]] std::filesystem::path times(const Trial& trial) const {
    return recording(trial) / "iterations.txt";
  }

  void write_plan(const std::vector<Trial>& trials) const;
  [[nodiscard]] std::vector<Trial> read_plan() const;
};

}  // namespace collsight::trials
