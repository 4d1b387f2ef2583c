// What is said of a job's iterations beside its findings.
#pragma once

#include "analysis/iterations/breakdown.hpp"
#include "analysis/iterations/critical_path.hpp"

namespace collsight {

struct PaceChange {
  std::size_t at = 0;  ///< The first iteration at the new pace, among all of the run's.
  Nanos since{};
  Nanos before{};  ///< The means.
  Nanos after{};
};

struct Iterations {
  Loop loop;
  std::size_t earlier = 0;  ///< In a long run, those before the loop's first. Where their calls are gone, the
                            ///< number is an estimate.
  Nanos median{};
  std::vector<PaceChange> changes;
  std::vector<std::size_t> pauses;

  // The rest needs a model that is whole.
  std::optional<Nanos> balanced;  ///< The median, if all ranks had even work.
  // And what follows is of the iterations since the last change, without the pauses.
  Nanos uneven{};  ///< What even work would save in the mean iteration.
  std::optional<Breakdown> breakdown;
  std::vector<Nanos> work_by_rank;  ///< Beside the trace's ranks.
  std::size_t lightest = 0;         ///< Of those, the one that works least beside the median of its stage.
  Nanos lighter_by{};
  std::size_t typical = 0;     ///< The one of median length.
  std::vector<PathPart> path;  ///< Its critical path.
};

std::vector<PaceChange> changes_of(const Loop& loop, const Paces& paces, std::size_t earlier = 0);

std::optional<Iterations> summarise_iterations(const JobModel& model);

}  // namespace collsight
