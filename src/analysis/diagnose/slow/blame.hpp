// Follows each wait back to the rank that caused it. Between two collectives a rank works, or waits in other
// groups, or moves data. It is to blame only for having worked longer than its peers; if it waited longer,
// the blame passes to whoever it waited for. Time that was not seen is not held against it.
#pragma once

#include <vector>

#include "analysis/diagnose/slow/episode.hpp"
#include "analysis/matching/matches.hpp"

namespace collsight {

/// The ranks of `group` waited this long for a culprit, except those that were late with it.
struct WaitCost {
  Nanos time;
  Nanos amount;
  std::size_t group;
  int through;  ///< The rank that was late: the culprit, or one of its victims.
};

struct Group {
  const Communicator* comm = nullptr;
  std::vector<std::size_t> ranks;  ///< Indices into the trace's.
  Nanos unjudged{};
  Nanos scattered{};
  Nanos unseen{};
  std::vector<Nanos> times;  ///< Of its collectives or messages.
};

/// The vectors by rank follow the trace's `ranks`.
struct Blame {
  std::vector<std::vector<Charge>> charges;  ///< Each rank's own lateness.
  std::vector<std::vector<WaitCost>> costs;
  std::vector<Group> groups;
  bool within_hosts_only = false;  ///< Whether some ranks could be held only against their own host's.
  Nanos scattered{};  ///< From the first arrival to the last, where that is long, in the group with most.
  Nanos least_lag{};  ///< Any less was ignored.
  Nanos unjudged{};   ///< Lateness that might have been the clocks' error, in the communicator with most.
  /// What ranks may have waited unseen, or lateness that such a wait may explain, whichever is more.
  Nanos unseen{};
  Nanos seen_and_unseen{};  ///< The run, with untimed calls after the last timed one.
};

Blame assign_blame(const Trace& trace, const Matches& matches);

/// The most processes that share one GPU. The driver then runs their kernels in turns.
int processes_on_a_gpu(const Trace& trace);

}  // namespace collsight
