// The NCCL_TESTS_* variables. A value that nccl-tests would pass over in silence is an error here.
#pragma once

#include "workflows/bench/measure.hpp"

namespace collsight::measure {

/// By rank, from NCCL_TESTS_SPLIT or NCCL_TESTS_SPLIT_MASK; all 0 without them. A process's ranks share one.
std::vector<int> requested_colours(int processes, int ranks_per_process);

/// In order of their first ranks; none if all ranks have one colour.
std::vector<std::vector<int>> groups_by_colour(const std::vector<int>& colours);

/// NCCL_TESTS_MIN_BW.
std::optional<double> requested_least_bandwidth();

/// NCCL_TESTS_ALLTOALLV_SPREAD, _MATRIX_FILE and _MATRIX_SCALE.
bench::Traffic requested_traffic();

/// Gives this process's ranks their GPUs, from NCCL_TESTS_DEVICE on if that is set.
void choose_devices(Request& request);

}  // namespace collsight::measure
