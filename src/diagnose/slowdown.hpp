// How much longer collectives took than the same ones did before.
#pragma once

#include "diagnose/episode.hpp"
#include "diagnose/matches.hpp"

namespace collsight {

/// The time in each of `matches`, which are of one communicator, of the rank that spent least in them all.
/// That rank waits for no late one, so this is what the collectives themselves cost, the skew that they leave
/// included.
std::vector<Nanos> busiest_ranks_times(std::span<const Match* const> matches);

struct Slowdown {
  Nanos lost{};
  bool measured = false;  ///< Against the run's own earlier collectives, for most of it.
  Nanos before{};         ///< The median of the kind that lost most, before and during the episode.
  Nanos during{};
};

/// For the collectives of `rank`. Kinds that never ran before the episode are taken to have lost their share
/// of its total.
Slowdown measure_slowdown(const Matches& matches, int rank, const Episode& episode);

/// A lasting slow-down of some kind of collective that nobody is blamed for, with when it began.
std::optional<std::pair<Nanos, Slowdown>> find_unexplained_slowdown(const Matches& matches);

}  // namespace collsight
