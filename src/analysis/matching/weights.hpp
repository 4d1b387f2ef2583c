// Where only some collectives are timed, those stand for the others.
#pragma once

#include "analysis/matching/matches.hpp"

namespace collsight {

/// Sets `stands_for`. Each communicator's matches are together, and in order.
void weigh(std::span<Match> matches);

/// A sample can miss a few long pauses. This is how long untimed collectives may have waited for a rank's
/// call, on the communicator with the most.
Nanos late_calls_among_untimed(std::span<const Match> matches);

}  // namespace collsight
