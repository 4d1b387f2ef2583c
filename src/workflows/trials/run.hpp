// Runs trials on real ranks: MPI over loopback, or NCCL on one GPU.
#pragma once

#include <functional>

#include "launch/placement.hpp"
#include "workflows/trials/draw.hpp"

namespace collsight::trials {

struct TrialOptions {
  std::optional<launch::BackendKind> backend;
  Draw draw;                                 ///< A folder's own plan goes before it.
  Nanos timeout = std::chrono::seconds{12};  ///< With no rank moving.
};

struct TrialListener {
  std::function<void(const launch::Placement&, const Draw&)> drawing;
  std::function<void(std::size_t over, std::size_t all)> progress;
  std::function<void(const Trial&, const Supervision&)> failed;
};

/// Draws a plan, unless the folder has one, and runs the trials that have not run to their end. A trial whose
/// ranks die or stand still is left without its times. It returns early if it is interrupted.
void run_trials(const TrialFolder& folder, const TrialOptions& options, const TrialListener& listener);

}  // namespace collsight::trials
