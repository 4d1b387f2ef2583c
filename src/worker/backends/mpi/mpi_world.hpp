// This process as a rank of the MPI job that started it.
#pragma once

#include <memory>
#include <string>

#include "worker/backend.hpp"

namespace collsight::bench {

/// Initialises MPI, which a process can do once. Its communicators record themselves into COLLSIGHT_DIR, if
/// it is set.
std::unique_ptr<World> open_mpi_world();

/// Rank 0's `text`, on every rank, which all give one of the same length. It needs an open world.
std::string broadcast_text(std::string text);

}  // namespace collsight::bench
