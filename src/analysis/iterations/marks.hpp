// The steps that a program marks itself, with PyTorch's profiler or with NVTX.
#pragma once

#include "analysis/iterations/loop.hpp"

namespace collsight {

struct StepMarks {
  LoopSource source{};
  std::vector<Nanos> bounds;  ///< When each began on the CPU, and then when the last ended.
};

/// `calls` are the times of the rank's calls, rising. Only ranges that hold calls can be its steps.
std::optional<StepMarks> find_step_marks(const Trace& trace, const Rank& rank, std::span<const Nanos> calls);

}  // namespace collsight
