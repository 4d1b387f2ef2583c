// Tells a crash from a cancelled job by the order in which its processes ended.
#pragma once

#include <algorithm>

#include "trace/trace.hpp"

namespace collsight {

/// A process that was killed while others of its host lived on and had calls to finish with it.
struct FirstDeath {
  std::vector<int> ranks;  ///< Those of the process. Empty if there is no such one.
  Nanos time = kUnknownTime;
  Nanos outlived{};   ///< By the last of its host.
  bool sure = false;  ///< It was the first by more than signs of life can differ.

  [[nodiscard]] bool holds(int rank) const { return std::ranges::count(ranks, rank) > 0; }
};

FirstDeath find_first_death(const Trace& trace);

/// Whether a job ended without closing, and only copies are there that are too old to show a crash.
bool lacks_its_last_moments(const Trace& trace);

}  // namespace collsight
