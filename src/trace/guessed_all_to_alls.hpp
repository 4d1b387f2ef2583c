// Where NCCL does not report the peers of a group of sends and receives, the probe guesses from their number
// whether they are an all-to-all. An exchange between neighbours can look the same, but not on every rank.
#pragma once

#include "trace/trace.hpp"

namespace collsight {

/// Unless the members agree on them, turns the guessed all-to-alls into messages that have no numbers.
void check_guessed_all_to_alls(Communicator& comm);

}  // namespace collsight
