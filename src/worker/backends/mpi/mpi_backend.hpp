// MPI's blocking collectives on host memory, timed by the host's clock.
#pragma once

#include <mpi.h>

#include <memory>

#include "worker/backend.hpp"

namespace collsight::bench {

/// A new communicator of all ranks. It records itself into COLLSIGHT_DIR, if that is set.
std::unique_ptr<Backend> connect_mpi();

/// Throws MPI's own words unless `result` is success.
void check_mpi(int result, std::string_view call);

}  // namespace collsight::bench
