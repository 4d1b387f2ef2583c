// This process's NCCL ranks, as `launch::Job` placed them: one, or several that share a GPU as threads.
#pragma once

#include <memory>

#include "bench/backend.hpp"

namespace collsight::bench {

/// Loads nothing until the first `connect`. NCCL reads most of its variables once, but NCCL_ALGO and
/// NCCL_PROTO for each communicator. Ranks that met through MPI can connect only once.
std::unique_ptr<World> open_nccl_world();

}  // namespace collsight::bench
