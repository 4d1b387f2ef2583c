// Passes rank 0's communicator id to the other ranks under mpirun, by way of the MPI worker.
#pragma once

#include <string>

#include "backends/nccl/nccl_api.hpp"

namespace collsight::bench {

/// Every rank calls it, once in its life: a rank can start MPI only once.
Nccl::UniqueId relay_id(const std::string& mpi_worker, const Nccl::UniqueId& own);

}  // namespace collsight::bench
