// Works out which collective a benchmark's table is of, and on how many ranks. Only recent logs say.
#pragma once

#include <vector>

#include "import/benchmarks/sweep.hpp"

namespace collsight::imports {

struct Identity {
  std::vector<Collective> candidates;  ///< One if it is settled.
  int ranks = 0;                       ///< 0 if unknown.
  bool inferred = false;               ///< From the table's own numbers.
};

Identity identify(const BenchmarkSweep& sweep, const ImportChoices& choices);

/// How many times `count` elements the size is in nearly every row: the ranks, or 1. Empty if rows disagree.
std::optional<std::uint64_t> shares_in_size(const BenchmarkSweep& sweep);

}  // namespace collsight::imports
