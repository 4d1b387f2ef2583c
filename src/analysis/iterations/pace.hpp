// When a job's iteration time changed, and which iterations were lone pauses.
#pragma once

#include "analysis/iterations/loop.hpp"

namespace collsight {

/// Iterations of about one length, from `first` to before `end`.
struct PaceSpan {
  std::size_t first = 0;
  std::size_t end = 0;
  Nanos mean{};  ///< Without the pauses.
};

struct Paces {
  std::vector<PaceSpan> spans;  ///< In order. They cover the steady iterations, and neighbours differ.
  /// The few iterations that took several times as long as their neighbours, as for a checkpoint.
  std::vector<std::size_t> pauses;
};

Paces find_paces(const Loop& loop);

struct LongIterations {
  std::size_t count = 0;
  Nanos extra{};
};

/// Those that took twice as long as the quick ones of their pace, and moved no more data, however many.
LongIterations find_long_iterations(const Loop& loop, const Paces& paces);

}  // namespace collsight
