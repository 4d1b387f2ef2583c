// Sorts the NCCL kernels of all ranks into communicators, and numbers them alike on each rank.
#pragma once

#include <span>
#include <vector>

#include "import/pytorch/timeline.hpp"

namespace collsight::imports {

/// `timelines` are by rank, and each one's calls by time.
std::vector<Communicator> communicators_of(std::span<const Timeline> timelines, int world, Joining& joining);

}  // namespace collsight::imports
