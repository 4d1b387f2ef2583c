// The real jobs that trials can run. jobs/ has their programs.
#pragma once

#include <algorithm>
#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "worker/trial.hpp"

namespace collsight::trials {

struct JobLayout {
  std::string_view name;
  std::string_view framework;  ///< jobs/FRAMEWORK_job.py runs it.
  int most_stages = 1;         ///< It has no more than ranks.
  bool has_replicas = true;    ///< Whether its ranks work on different batches.
  bool one_group = true;       ///< Whether its model's calls are on the group of all ranks.

  [[nodiscard]] int stages(int ranks) const { return std::min(most_stages, ranks); }
  /// XLA compiles one program for all ranks, so none can have other kernels or calls.
  [[nodiscard]] bool is_compiled() const { return framework == "jax"; }
};

constexpr std::array<JobLayout, 9> kJobLayouts{{
    {"data", "pytorch"},
    {"fsdp", "pytorch"},
    {.name = "tensor-data", .framework = "pytorch", .one_group = false},
    {.name = "pipeline",
     .framework = "pytorch",
     .most_stages = kMostTrialRanks,
     .has_replicas = false,
     .one_group = false},
    {.name = "pipeline-data", .framework = "pytorch", .most_stages = 2, .one_group = false},
    {"experts", "pytorch"},
    {.name = "decoding", .framework = "pytorch", .has_replicas = false},
    {"trainer", "transformers"},
    {"jax", "jax"},
}};

/// Throws if there is none of that name.
const JobLayout& layout_named(std::string_view name);

/// The `wanted` ones, or else all that the `python3` on PATH has the packages for. Throws if it lacks those
/// of a wanted one, or PyTorch.
std::vector<std::string> runnable_layouts(const std::vector<std::string>& wanted);

}  // namespace collsight::trials
