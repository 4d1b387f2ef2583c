// The JSON files of nccl-tests (-J) and rccl-tests (-Z json).
#pragma once

#include <vector>

#include "base/input.hpp"
#include "import/benchmarks/sweep.hpp"

namespace collsight::imports {

std::vector<BenchmarkSweep> read_nccl_tests_json(Input& input, Unread& unread);
std::vector<BenchmarkSweep> read_rccl_tests_json(Input& input, Unread& unread);

}  // namespace collsight::imports
