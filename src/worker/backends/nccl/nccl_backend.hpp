// NCCL's collectives on one stream, whose marks are CUDA events.
#pragma once

#include <memory>

#include "worker/backend.hpp"
#include "worker/backends/nccl/nccl_api.hpp"

namespace collsight::bench {

struct NcclRankSetup {
  int rank = 0;
  int ranks = 0;
  int device = 0;
  Cuda::Context context = nullptr;  ///< The device's primary one, which NCCL uses too.
  Nccl::UniqueId id;
};

/// Joins the communicator. `cuda` and `nccl` must outlive the result.
std::unique_ptr<Backend> connect_nccl(const Cuda& cuda, const Nccl& nccl, const NcclRankSetup& location);

}  // namespace collsight::bench
