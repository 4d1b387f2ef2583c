// A kernel of `batch_isend_irecv` says nothing of its peers. The calls that the CPU made before its launch
// do.
#pragma once

#include "import/pytorch/timeline.hpp"

namespace collsight::imports {

/// Gives each such kernel the `messages` that were called since the launch before it. A kernel with one
/// becomes that message. A kernel with several stays, and they follow it as its parts.
void add_batches(std::vector<KernelCall> messages, Timeline& timeline);

}  // namespace collsight::imports
