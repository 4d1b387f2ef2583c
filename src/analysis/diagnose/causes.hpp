// The analyses behind `diagnose`, one for each cause, each in the file of that name.
#pragma once

#include <vector>

#include "analysis/diagnose/slow/blame.hpp"
#include "analysis/matching/links.hpp"
#include "analysis/matching/matches.hpp"
#include "model/finding.hpp"
#include "model/measurements.hpp"

namespace collsight {

std::vector<Finding> find_late_ranks(const Trace& trace, const Matches& matches, const Blame& blame);

std::vector<Finding> find_starved_proxies(const Trace& trace, const Matches& matches);

/// Leaves out links that are slow only because one of the `starved` ranks is at an end.
std::vector<Finding> find_slow_links(const Trace& trace, const Matches& matches, const LinkUse& use,
                                     std::span<const Finding> starved);

/// With `undisturbed`, nothing else slowed the job, so its own times can stand in where the table has none.
std::vector<Finding> find_poor_algorithms(const Matches& matches, const Measurements& table,
                                          bool undisturbed);

/// Whether the table has a row for any of the job's collectives.
bool table_applies(const Matches& matches, const Measurements& table);

std::vector<Finding> find_mismatches(const Trace& trace, const Matches& matches);

std::vector<Finding> find_transport_fallback(const Trace& trace);

std::vector<Finding> find_differing_settings(const Trace& trace);

/// Whether the setting names a host's own devices and files, or only steers logging.
bool may_differ_between_ranks(std::string_view name);

}  // namespace collsight
