// This process's NCCL ranks, as `launch::Job` placed them: one, several that share a GPU as threads, or
// COLLSIGHT_PROCESS_RANKS with a GPU each. COLLSIGHT_FIRST_DEVICE is added to every GPU's number.
#pragma once

#include <memory>

#include "worker/backend.hpp"

namespace collsight::bench {

/// Loads nothing until the first `connect`. NCCL reads most of its variables once, but NCCL_ALGO and
/// NCCL_PROTO for each communicator. Ranks that met through MPI can connect only once.
std::unique_ptr<World> open_nccl_world();

}  // namespace collsight::bench
