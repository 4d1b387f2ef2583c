// The analyses of a slow job, one for each cause, each in the file of that name.
#pragma once

#include "analysis/diagnose/slow/blame.hpp"
#include "analysis/matching/accusation.hpp"
#include "analysis/matching/links.hpp"

namespace collsight {

std::vector<Finding> find_late_ranks(const Trace& trace, const Matches& matches, const Blame& blame);

std::vector<Finding> find_starved_proxies(const Trace& trace, const Matches& matches);

/// And slow ports, which need no steps. Leaves out links that are slow only because one of the `starved`
/// ranks is at an end.
std::vector<Finding> find_slow_links(const Trace& trace, const Matches& matches, const LinkUse& use,
                                     std::span<const Finding> starved);

/// With `undisturbed`, nothing else slowed the job, so its own times can stand in where the table has none.
std::vector<Finding> find_poor_algorithms(const Matches& matches, const Measurements& table,
                                          bool undisturbed);

/// How much longer the collectives of `rank` took than the same ones did before. Kinds that never ran before
/// the episode are taken to have lost their share of its total.
Slowdown measure_slowdown(const Matches& matches, int rank, const Episode& episode);

/// A lasting slow-down of some kind of collective that nobody is blamed for.
std::optional<Note> find_unexplained_slowdown(const Matches& matches);

/// Whether the table has a row for any of the job's collectives.
bool table_applies(const Matches& matches, const Measurements& table);

}  // namespace collsight
