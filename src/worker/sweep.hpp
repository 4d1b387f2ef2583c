// One rank's part in timing and checking collectives over sizes.
#pragma once

#include <functional>

#include "model/measurements.hpp"
#include "worker/injector.hpp"
#include "worker/plan.hpp"
#include "worker/progress.hpp"

namespace collsight::bench {

/// Every rank runs it, and `keep` gets the same series on each, a step's groups in their order. Faults that
/// slow a run begin with it, and those that end one begin halfway through its first stage. It leaves them on,
/// so that the recording's last look at a thread still shows them.
void sweep(const Plan& plan, Backend& world, std::span<const RankPlace> places, Injector& injector,
           ProgressLog& progress, const std::function<void(const Series&)>& keep);

}  // namespace collsight::bench
