// Kernels' durations from CUPTI, which a process starts once and keeps on for all its sizes.
#pragma once

#include <vector>

#include "base/units.hpp"
#include "worker/backends/nccl/cuda_api.hpp"

namespace collsight::bench {

/// Those that ran on `stream` since the last call for it, in order. The first call loads COLLSIGHT_CUPTI and
/// starts it. No kernel of the process may be running: CUPTI would hand it over unfinished.
std::vector<Nanos> take_kernel_times_of(Cuda::Context context, Cuda::Stream stream);

}  // namespace collsight::bench
