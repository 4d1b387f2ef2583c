// The options of `collsight bench` that say what to measure and how.
#pragma once

#include "cli/command.hpp"
#include "workflows/bench/flags.hpp"

namespace collsight::cli {

/// nccl-tests' own, but for -J.
void declare_nccl_tests_flags(Options& options, measure::Flags& flags);

/// Those that nccl-tests lacks.
void declare_sampling_flags(Options& options, measure::Flags& flags);

/// Where the program was called by a name such as all_reduce_perf, the same call of `collsight bench`.
std::vector<const char*> as_bench_if_linked(std::vector<const char*> arguments);

}  // namespace collsight::cli
