// Where each rank stood still as the recording ended, and for whom.
#pragma once

#include <map>
#include <vector>

#include "analysis/matching/matches.hpp"
#include "model/details/stopped.hpp"

namespace collsight {

/// One rank in a collective, message or set-up that did not finish.
struct Stall {
  int rank = 0;
  const Communicator* comm = nullptr;  ///< Null in the set-up of its first communicator.
  const Op* op = nullptr;              ///< Null in set-up.
  const Match* match = nullptr;        ///< Null for a message.
  Nanos since{};                       ///< The last progress.
  Nanos length{};
  std::vector<int> absent;  ///< Job-wide ranks that have not arrived; -1 for one whose number is unknown.
  bool certain = false;     ///< An absent rank has left for good.
};

/// At most one for each rank and communicator. A job that was merely killed has short ones.
std::vector<Stall> find_stalls(const Trace& trace, const Matches& matches);

/// For a job with no other stalls. Where only some ops are timed, a timed one that never begins shows that
/// its rank stands in or before an untimed one.
std::vector<Stall> stalls_among_untimed(const Trace& trace, Nanos least_length);

/// The last op that each rank is in or has passed, or null. Those after it were watched, and never began.
std::map<int, const Op*> last_reached(const Trace& trace);

/// Where every rank has arrived: the step that the others are stuck behind. Empty without proxy steps.
std::optional<StuckStep> find_stuck_step(const Stall& stall);

}  // namespace collsight
