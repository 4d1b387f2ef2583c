// One short training-like job with a known fault or none.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/json.hpp"
#include "model/cause.hpp"
#include "model/collective.hpp"

namespace collsight::trials {

constexpr int kMostTrialRanks = 16;

struct ForcedChoice {
  Algorithm algorithm = Algorithm::unknown;  ///< Unknown leaves both to the library.
  Protocol protocol = Protocol::unknown;
};

/// Each iteration works for `compute` and all-reduces `size`, or is a step of a real job.
struct Trial {
  int number = 0;
  std::string layout;  ///< Of a real job. Empty for a loop of all-reduces.
  int ranks = 0;
  int iterations = 0;
  Nanos compute{};
  Bytes size = 0;
  ForcedChoice choice;

  std::optional<Cause> cause;
  std::optional<int> rank;
  int onset = 0;        ///< The first iteration with the fault.
  double slowdown = 0;  ///< What the fault aims to add to an iteration, as a share of it.
  std::string variant;  ///< How the fault is planted, such as "input", "gpu" or "skip".
  ForcedChoice poor_choice;

  // The rest is of real jobs.
  int culprit_count = 1;            ///< From `rank` on.
  Nanos delay{};                    ///< What the fault adds to a culprit's work, in place of `slowdown`.
  std::vector<std::string> habits;  ///< What the job does beside its steps, such as "logs".
  int seed = 0;

  [[nodiscard]] bool is_job() const { return !layout.empty(); }
  [[nodiscard]] bool stops_the_job() const { return cause == Cause::hang || cause == Cause::mismatch; }
  [[nodiscard]] std::vector<int> culprits() const;
};

/// As a line of a plan has it.
Json trial_json(const Trial& trial);
Trial trial_from(const Json& json);

/// An iteration's time before the fault, from the later half: a job's pace takes a while to settle.
Nanos baseline_of(std::vector<Nanos> before_onset);

}  // namespace collsight::trials
