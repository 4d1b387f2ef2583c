// The chain of work and communication that set the length of one iteration.
#pragma once

#include "analysis/iterations/job_model.hpp"

namespace collsight {

struct PathPart {
  int rank = 0;
  Nanos from{};  ///< From the iteration's beginning.
  Nanos to{};
  /// Empty for work.
  std::optional<Collective> function;
  Role role = Role::unknown;
};

/// In the order of time, with no gap. The model has a loop.
std::vector<PathPart> critical_path(const JobModel& model, std::size_t iteration);

}  // namespace collsight
