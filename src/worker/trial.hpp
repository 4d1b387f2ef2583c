// One short training-like job with a known fault or none.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/json.hpp"
#include "model/cause.hpp"
#include "model/collective.hpp"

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

/// As a line of a plan has it.
Json trial_json(const Trial& trial);
Trial trial_from(const Json& json);

/// An iteration's time before the fault, from the later half: a job's pace takes a while to settle.
Nanos baseline_of(std::vector<Nanos> before_onset);

}  // namespace collsight::trials
