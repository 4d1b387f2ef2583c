// How much longer collectives took than the same ones did before.
#pragma once

#include "analysis/diagnose/slow/episode.hpp"
#include "analysis/matching/matches.hpp"

namespace collsight {

/// For the collectives of `rank`. Kinds that never ran before the episode are taken to have lost their share
/// of its total.
Slowdown measure_slowdown(const Matches& matches, int rank, const Episode& episode);

/// A lasting slow-down of some kind of collective that nobody is blamed for, with when it began.
std::optional<std::pair<Nanos, Slowdown>> find_unexplained_slowdown(const Matches& matches);

}  // namespace collsight
