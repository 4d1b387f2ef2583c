// NCCL's data types and reductions in MPI, which has no floats below 32 bits and no averaging.
#pragma once

#include <mpi.h>

#include <span>

#include "worker/call.hpp"

namespace collsight::bench {

MPI_Datatype mpi_type(DataType type);

/// `avg` and `mulsum` are sums, with `premultiply` before and `divide_sum` after.
MPI_Op mpi_reduction(DataType type, Reduction reduction);

/// Writes the rank's `input` to `scaled` as the call's reduction weights it. False if it does not.
bool premultiply(const Call& call, int rank, int ranks, std::span<const std::byte> input,
                 std::vector<std::byte>& scaled);

/// Ends the average of whole numbers, and leaves all other results alone.
void divide_sum(const Call& call, int ranks, std::span<std::byte> sum);

}  // namespace collsight::bench
