// Passes rank 0's communicator id to the other ranks under mpirun, by way of the MPI worker.
#pragma once

#include <string>
#include <vector>

#include "worker/backends/nccl/nccl_api.hpp"

namespace collsight::bench {

/// Every rank calls it, once in its life: a rank can start MPI only once.
/// So it carries the ids of all the communicators to come.
std::vector<Nccl::UniqueId> relay_ids(std::string mpi_worker, std::vector<Nccl::UniqueId> ids);

}  // namespace collsight::bench
