// Draws the trials' causes, ranks, strengths and onsets from a seed.
#pragma once

#include <vector>

#include "model/measurements.hpp"
#include "workflows/trials/trial.hpp"

namespace collsight::trials {

struct Draw {
  std::uint64_t seed = 0;
  int ranks = 4;
  int per_cause = 10;
  int healthy = 60;
  int in_jobs = 0;                   ///< Of each fault that real jobs can have.
  std::vector<std::string> layouts;  ///< Of those jobs.
};

/// Without a `table` of NCCL's algorithms, only the causes that MPI has. Real jobs come last.
std::vector<Trial> draw_trials(const Draw& draw, const Measurements* table);

}  // namespace collsight::trials
