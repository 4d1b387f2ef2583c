// The Chrome JSON that PyTorch's profiler, Kineto, writes for each rank.
#pragma once

#include "base/input.hpp"
#include "import/pytorch/timeline.hpp"
#include "import/streams/unread.hpp"

namespace collsight::imports {

/// Keeps the GPU's activity and passes over the CPU's, which is most of a file. `whole` is false if the file
/// stops in the middle.
Timeline read_kineto(Input& input, Unread& unread, bool& whole);

}  // namespace collsight::imports
