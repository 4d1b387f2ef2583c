// The analyses of a slow job, one for each cause, each in the file of that name.
#pragma once

#include "analysis/diagnose/slow/excess.hpp"
#include "analysis/diagnose/slow/saving.hpp"
#include "analysis/diagnose/slow/spells.hpp"
#include "analysis/matching/accusation.hpp"
#include "analysis/matching/links.hpp"

namespace collsight {

/// Takes out of `spells` what the late ranks explain.
std::vector<Finding> find_late_ranks(const JobModel& model, const ExcessWork& excess,
                                     std::vector<SlowSpell>& spells);

/// late_finding.cpp, as are the next two: a finding against a rank that was late for calls in that episode.
Finding late_in_calls(const JobModel& model, const ExcessWork& excess, std::size_t rank,
                      const Episode& episode, Nanos lost);

/// A finding against a rank that works `extra` longer in each of those iterations.
Finding late_in_iterations(const JobModel& model, std::size_t rank, IterationRange range, Nanos extra,
                           Nanos lost, LateSign sign);

/// Makes one finding of many ranks that are late alike, such as those of a host.
std::vector<Finding> join_late_ranks(const Trace& trace, std::vector<Finding> findings);

/// No job is quite even. From this share of its time on, it is worth making it so.
constexpr double kLeastUnevenShare = 0.1;

struct Unevenness {
  std::vector<Finding> findings;
  std::vector<Saving> savings;
};

/// uneven_findings.cpp: uneven stages and uneven work, beside the `late` ranks. Takes out of `spells` those
/// that they explain. `settled` are the iterations before the first spell of all.
Unevenness find_unevenness(const JobModel& model, Nanos least_lag, std::span<const Finding> late,
                           IterationRange settled, std::vector<SlowSpell>& spells);

/// One finding for all the spells. With `network_is_named`, those within collectives have their cause
/// already.
std::vector<Finding> find_slowdown(const JobModel& model, std::span<const SlowSpell> spells,
                                   bool network_is_named);

/// table_speed.cpp: what the job would save if no collective took longer than in the table.
std::optional<Saving> saving_at_table_speed(const JobModel& model, const Measurements& table);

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

/// A lasting slow-down of some kind of collective, in a run that has no iterations to show it.
std::optional<Note> find_unexplained_slowdown(const Matches& matches);

/// Whether the table has a row for any of the job's collectives.
bool table_applies(const Matches& matches, const Measurements& table);

}  // namespace collsight
