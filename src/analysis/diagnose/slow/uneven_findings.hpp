// Gathers findings on uneven stages and uneven work, for the two ways in which they are found.
#pragma once

#include "analysis/diagnose/slow/slow.hpp"
#include "analysis/iterations/what_if.hpp"

namespace collsight {

/// The stages or ranks that have at least half as much of `more` as the one with most.
std::vector<int> heaviest(std::span<const Nanos> more);

Nanos sum_of_times(std::span<const Imbalance> all, Nanos Imbalance::*measure = &Imbalance::time);

/// Those of at least half the mean.
std::vector<Imbalance> the_large(std::span<const Imbalance> all);

/// Between pauses, the ranks are all but even.
bool are_pauses(std::span<const Imbalance> all);

/// What the busiest rank saved in that iteration, or 0.
Bytes checkpoint_in(const JobModel& model, const Imbalance& pause);

/// Whether a stage's `extra` work can all be in its longest stretch, which is `longer` than usual.
inline bool is_once(Nanos longer, Nanos extra) { return 3 * longer >= 2 * extra; }

/// Where something held, what it cost, and whether it began in mid-run.
struct UnevenSpan {
  IterationRange range;
  Nanos lost{};
  bool has_onset = false;
};

struct UnevenFindings {
  const JobModel& model;
  Nanos least_lag{};
  bool shares_gpu = false;
  bool shares_cpus = false;  ///< As MPI's ranks do, which take turns on them.
  WhatIf mend;               ///< The late ranks.
  Unevenness found;
  bool pauses_throughout = false;

  [[nodiscard]] bool has_late_rank() const { return std::ranges::count(mend.as_peers, true) > 0; }

  /// `more` and `works` are by stage.
  void add_stages(std::span<const Nanos> more, const std::vector<Nanos>& works, bool once,
                  const UnevenSpan& span);
  void add_uneven_work(std::span<const Imbalance> all, const UnevenSpan& span);
  /// A rank that has no peers is held against its other iterations. True if the pauses are all one such
  /// rank's.
  bool add_pausing_rank(std::span<const Imbalance> all, const UnevenSpan& span);
  /// One cause is one finding, however often it came.
  void add(Finding finding);
};

/// uneven_spell.cpp: holds a spell against the iterations before it. True if that found its cause.
bool explain_spell(const SlowSpell& spell, UnevenFindings& uneven);

/// uneven_start.cpp: replays those iterations. What was uneven in them is taken to have stayed so.
void replay_settled(IterationRange range, UnevenFindings& uneven);

}  // namespace collsight
