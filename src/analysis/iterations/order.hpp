// What each of a rank's launches had to wait for on that rank. No recording says which stream waits for
// which, so a launch is taken to have followed the last event before it, unless that is known to run beside
// it.
#pragma once

#include "analysis/iterations/graph.hpp"

namespace collsight {

/// Marks the sends on each communicator on which the rank once went on without waiting for one.
void mark_unawaited_sends(std::span<const RankLaunch> launches, std::span<Meeting> meetings);

/// `launches` are in the order of their calls.
void find_predecessors(std::span<RankLaunch> launches, std::span<const Meeting> meetings);

}  // namespace collsight
