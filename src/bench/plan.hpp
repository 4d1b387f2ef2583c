// What a sweep is to measure, and the same as a worker's arguments.
#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "bench/backend.hpp"
#include "bench/fault.hpp"

namespace collsight::bench {

struct Plan {
  std::vector<Collective> collectives;
  std::vector<Bytes> sizes;  ///< nccl-tests' sizes, rising.
  Nanos time_limit{};        ///< No series begins after it.
  std::vector<Fault> faults;
  std::filesystem::path measurements;  ///< The file that rank 0 writes.
  std::filesystem::path progress;      ///< The folder in which every rank writes.
};

/// Each collective at each size that gives every rank an element. Small sizes come first, so that a run that
/// is cut short has some of each. All-to-all comes after all others: once a rank has sent to itself, NCCL
/// (2.28 to 2.30 at least) gives its profiler wrong times for that communicator's kernels.
std::vector<Call> calls_of(const Plan& plan, int ranks);

std::vector<std::string> to_arguments(const Plan& plan);
Plan plan_from_arguments(std::span<const std::string> arguments);

/// Reads "all_reduce,all-gather". Refuses those that the backends do not run.
std::vector<Collective> parse_collectives(std::string_view text);

}  // namespace collsight::bench
