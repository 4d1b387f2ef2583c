// Where a rank worked longer than its peers. Waiting is not work, so a rank that was held up by another has
// no excess; and time that was not seen is not held against it.
#pragma once

#include "analysis/diagnose/slow/episode.hpp"
#include "analysis/iterations/job_model.hpp"

namespace collsight {

/// The vectors by rank follow the trace's `ranks`.
struct ExcessWork {
  std::vector<std::vector<Charge>> charges;  ///< By time.
  std::size_t comparisons = 0;
  bool within_hosts_only = false;  ///< Whether some ranks could be held only against their own host's.
  Nanos least_lag{};               ///< Any less was ignored.
  /// From the first arrival of peers to the last, where that is long, in the communicator with most.
  Nanos scattered{};
  /// What ranks may have waited unseen, or lateness that such a wait may explain, whichever is more.
  Nanos unseen{};
};

ExcessWork find_excess_work(const JobModel& model);

}  // namespace collsight
