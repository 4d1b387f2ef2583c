// nccl-tests' method with nothing around it, straight on MPI or on NCCL ranks that are threads: one call and
// a barrier, and then a pipelined batch of float sums that move through the buffers. It checks no result.
#pragma once

#include <vector>

#include "model/collective.hpp"

namespace collsight::benchmark {

struct BareLoop {
  Collective collective = Collective::all_reduce;  ///< Or broadcast.
  std::vector<Bytes> sizes;
  int iterations = 0;
  int batches = 0;
};

/// For each size, each batch's time for one call in µs, as the mean over ranks. Empty on all ranks but the
/// first.
std::vector<std::vector<double>> run_on_mpi(const BareLoop& loop);
std::vector<std::vector<double>> run_on_nccl_threads(const BareLoop& loop, int ranks);

}  // namespace collsight::benchmark
