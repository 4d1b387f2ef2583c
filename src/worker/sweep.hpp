// One rank's part in timing and checking collectives over sizes.
#pragma once

#include <functional>

#include "model/measurements.hpp"
#include "worker/plan.hpp"
#include "worker/worker.hpp"

namespace collsight::bench {

/// Every rank runs it, and `keep` gets the same series on each, a step's groups in their order. Faults that
/// slow a run begin with it, and those that end one begin halfway through its first stage. It leaves them on,
/// so that the recording's last look at a thread still shows them.
void sweep(const Plan& plan, ConnectedRank& rank, std::span<const RankPlace> places,
           const std::function<void(const Series&)>& keep);

}  // namespace collsight::bench
