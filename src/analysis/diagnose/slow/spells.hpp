// The spells in which a job's iterations were slower than they had been. What such a spell cost is measured,
// so it needs no replay.
#pragma once

#include "analysis/iterations/breakdown.hpp"

namespace collsight {

struct SlowSpell {
  IterationRange before;  ///< The quickest pace that came earlier.
  IterationRange during;
  Nanos usual{};  ///< The mean iteration, before and during.
  Nanos slowed{};
  Nanos explained{};                  ///< The part of the rise that other findings have.
  std::vector<RankLoad> usual_loads;  ///< These two are empty unless the model is whole.
  std::vector<RankLoad> loads;

  [[nodiscard]] Nanos rise() const { return slowed - usual; }
  [[nodiscard]] Nanos lost() const { return (rise() - explained) * during.size(); }
};

/// In order. A rise under `least_rise` is left out, and so is one that came with as much more data.
std::vector<SlowSpell> find_slow_spells(const JobModel& model, Nanos least_rise);

}  // namespace collsight
