// Made-up summaries of a long job with known faults, as its ranks leave them once their events are gone.
#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "base/time_span.hpp"

namespace collsight::test {

/// For a time, each iteration takes `more` longer.
struct PlantedSpell {
  enum Kind {
    late_ranks,  ///< `ranks` work that much longer, and the others wait.
    network,     ///< All ranks are in their collectives for that much longer.
    input,       ///< All ranks work that much longer.
    other_work,  ///< The same, with calls of another size.
  };

  Kind kind = late_ranks;
  TimeSpan span;
  Nanos more{};
  std::vector<int> ranks;
  Bytes written = 0;  ///< By `ranks`, in each iteration.
};

struct SummarisedJob {
  int ranks = 8;
  int ranks_per_host = 4;
  Nanos length = std::chrono::hours{24};
  Nanos iteration = std::chrono::seconds{2};
  int calls = 200;      ///< In an iteration.
  double timed = 1;     ///< The share of those.
  double noise = 0.02;  ///< Of an iteration's time, and of each rank's part of it in collectives.
  unsigned seed = 1;
  Nanos clock_of_last_host{};  ///< How far it is ahead.
  std::optional<int> mismatched_rank;
  std::vector<PlantedSpell> spells;
};

/// Gives the time that the spells cost.
Nanos write_summaries(const std::filesystem::path& folder, const SummarisedJob& job);

}  // namespace collsight::test
