// In a slow spell, the rank at fault spends the lost time outside its calls, and the others spend it inside
// theirs. Each rank is held only against its own usual self, so the job's layout does not matter.
#pragma once

#include "analysis/diagnose/history/pace.hpp"
#include "model/finding.hpp"
#include "trace/trace.hpp"

namespace collsight {

struct RankInSpell {
  bool is_in_step = false;      ///< It lost about as much time as the job did.
  std::optional<float> worked;  ///< The share of the lost time. Empty if its waits may not have been seen.
  float written = 0;
};

RankInSpell rank_in(const PaceSpell& spell, std::span<const RankStretch> stretches, const StretchSum& usual);

/// A `late_rank` or a `slowdown`, with a `SlowerPace`. `ranks` stand beside the outline's. Empty if most of
/// them did not share the spell.
std::optional<Finding> explain_spell(const Trace& outline, const PaceSpell& spell,
                                     std::span<const RankInSpell> ranks);

}  // namespace collsight
