// The least that a recorder can do: each callback reads the cycle counter and appends 32 bytes to a ring
// that stays in the cache. Nothing of it survives the process.
#pragma once

#include "probes/nccl/interface.hpp"

namespace collsight::benchmark {

extern const nccl::PluginV5 kFloorPlugin;

}  // namespace collsight::benchmark
