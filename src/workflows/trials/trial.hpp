// One short training-like job with a known fault or none, and the files that it leaves.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "model/collective.hpp"
#include "model/finding.hpp"

namespace collsight::trials {

struct ForcedChoice {
  Algorithm algorithm = Algorithm::unknown;  ///< Unknown leaves both to the library.
  Protocol protocol = Protocol::unknown;
};

/// Each iteration works for `compute` and all-reduces `size`. In PyTorch it does so in two groups in turn.
struct Trial {
  int number = 0;
  bool in_pytorch = false;
  int ranks = 0;
  int iterations = 0;
  Nanos compute{};
  Bytes size = 0;
  ForcedChoice choice;

  std::optional<Cause> cause;
  std::optional<int> rank;
  int onset = 0;        ///< The first iteration with the fault.
  double slowdown = 0;  ///< What the fault aims to add to an iteration, as a share of it.
  /// A hang: "skip" or "link". A mismatch: "count", "type" or "function".
  std::string variant;
  ForcedChoice poor_choice;
};

/// The folder of a set of trials.
class TrialFolder {
 public:
  explicit TrialFolder(std::filesystem::path path) : path_(std::move(path)) {}

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] std::filesystem::path plan() const { return path_ / "trials.jsonl"; }
  [[nodiscard]] std::filesystem::path table() const { return path_ / "table.jsonl"; }
  [[nodiscard]] std::filesystem::path recording(const Trial& trial) const;
  /// Each iteration's microseconds as the program itself timed them, one a line. Written as the trial ends.
  [[nodiscard]] std::filesystem::path times(const Trial& trial) const {
    return recording(trial) / "iterations.txt";
  }

  void write_plan(const std::vector<Trial>& trials) const;
  [[nodiscard]] std::vector<Trial> read_plan() const;

 private:
  std::filesystem::path path_;
};

/// An iteration's time before the fault, from the later half: a job's pace takes a while to settle.
Nanos baseline_of(std::vector<Nanos> before_onset);

}  // namespace collsight::trials
