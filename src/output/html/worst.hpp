// Chooses the collectives that are worth a timeline.
#pragma once

#include <vector>

#include "analysis/diagnose/diagnosis.hpp"
#include "analysis/matching/matches.hpp"

namespace collsight::page {

enum class Trouble : std::uint8_t {
  mismatch,    ///< The first in which ranks called different things.
  unfinished,  ///< The first of those in which a job stands still.
  late,        ///< The slowest of those for which a rank that was found late arrived last.
  slow,
  set_up,  ///< Slow, but the first of its kind, which may have had to connect.
};

struct NotableMatch {
  const Match* match = nullptr;
  Trouble trouble = Trouble::slow;
  Nanos usual{};   ///< For its kind and size, once all ranks are there.
  Nanos excess{};  ///< Beyond that, as the mean over ranks.
};

/// Worst first. A mismatch or a standstill is shown only where the diagnosis found one.
std::vector<NotableMatch> worst_collectives(const Trace& trace, const Matches& matches,
                                            const Diagnosis& diagnosis);

}  // namespace collsight::page
