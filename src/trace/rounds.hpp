// A communicator's collectives, matched across its ranks.
#pragma once

#include <functional>
#include <span>

#include "trace/trace.hpp"

namespace collsight {

/// One collective: an op for each of the communicator's `members`, null where that rank has none.
using Round = std::span<const Op* const>;

/// Visits, in order, every collective that any rank recorded.
void for_each_round(const Communicator& comm, const std::function<void(Round)>& visit);

/// Waiting included. Every op must be there, and timed.
Nanos mean_duration(Round ops);

}  // namespace collsight
