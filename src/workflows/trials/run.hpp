// Runs trials on real ranks: MPI over loopback, or NCCL on one GPU.
#pragma once

#include <functional>

#include "launch/placement.hpp"
#include "workflows/trials/draw.hpp"

namespace collsight::trials {

/// Draws a plan, unless the folder has one, and runs the trials that have not run. A trial whose ranks die or
/// stand still is left without its times. `progress` is told how many of how many are over.
void run_trials(const TrialFolder& folder, const Draw& draw, const launch::Placement& placement,
                const std::function<void(std::size_t, std::size_t)>& progress);

}  // namespace collsight::trials
