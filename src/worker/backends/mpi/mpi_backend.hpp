// MPI's blocking collectives on host memory, timed by the host's clock.
#pragma once

#include <mpi.h>

#include <memory>

#include "worker/backend.hpp"

namespace collsight::bench {

std::unique_ptr<Backend> duplicate_as_backend(MPI_Comm parent);

/// Throws MPI's own words unless `result` is success.
void check_mpi(int result, std::string_view call);

}  // namespace collsight::bench
