// What each of a rank's launches had to wait for on that rank. No recording says which stream waits for
// which, so a launch is taken to have followed the last event before it, unless that is known to run beside
// it.
#pragma once

#include "analysis/iterations/graph.hpp"

namespace collsight {

/// `launches` are in the order of their calls.
void find_predecessors(std::span<RankLaunch> launches, std::span<const Meeting> meetings);

}  // namespace collsight
