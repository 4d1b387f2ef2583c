// Made-up recordings of a training job with known faults, for tests of scale and of properties. They prove no
// accuracy figure: those come from real runs.
#pragma once

#include <vector>

#include "probes/format/level.hpp"
#include "support/segment_builder.hpp"

namespace collsight::test {

struct PlantedFault {
  enum Kind { late_cpu, slow_kernels, slow_link, starved_proxy };

  Kind kind = late_cpu;
  int rank = 0;
  Nanos delay{};  ///< In each iteration that it strikes; for a link or a proxy, in each collective.
  int from = 0;   ///< An iteration.
  int every = 1;
};

/// Each iteration computes, all-reduces within each group if there are groups, and all-reduces across them.
struct SyntheticJob {
  int ranks = 4;
  int ranks_per_host = 2;
  int group = 0;  ///< Ranks in a group; 0 for one communicator of all.
  int iterations = 100;
  format::Level level = format::Level::kernels;
  bool tree = false;  ///< Then, as in NCCL, only the root's channels end when the collective does.
  int sample = 1;
  bool gpu_kernels = false;
  bool scheduler_figures = true;
  Nanos compute = std::chrono::milliseconds{5};
  Nanos jitter = std::chrono::microseconds{100};
  Nanos transfer = std::chrono::microseconds{800};
  Nanos first_use = std::chrono::milliseconds{80};  ///< What connecting costs the last rank.
  unsigned seed = 1;
  Nanos began{};
  format::Fields process;
  std::map<int, ClockFault> clocks;  ///< By host.
  std::vector<PlantedFault> faults;
};

/// Gives how long the job ran.
Nanos write_synthetic(const std::filesystem::path& folder, const SyntheticJob& job);

}  // namespace collsight::test
