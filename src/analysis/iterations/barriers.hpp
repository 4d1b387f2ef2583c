// Finds where ranks waited for each other outside the recording, as in a barrier of Gloo's: they became free
// at very different times, and yet went on at the same moment. Such a wait would otherwise count as work.
#pragma once

#include "analysis/iterations/graph.hpp"

namespace collsight {

/// `places` are launches at one place in the program. Adds a barrier if they show one.
void find_barrier(std::span<const LaunchPlace> places, JobGraph& graph);

/// The same for each collective that joins two stages.
void find_barriers_across_stages(JobGraph& graph);

}  // namespace collsight
