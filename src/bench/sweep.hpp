// One rank's part in timing and checking collectives over sizes.
#pragma once

#include <functional>

#include "bench/injector.hpp"
#include "bench/plan.hpp"
#include "bench/progress.hpp"
#include "model/measurements.hpp"

namespace collsight::bench {

/// Every rank runs it, and `keep` gets the same series on each: a sample is one collective's time, as the
/// mean over ranks. It ends early after a series with wrong data, and at the plan's time limit. Faults that
/// slow a run begin with it, and those that end one begin halfway. It leaves them on, so that the recording's
/// last look at a thread still shows them.
void sweep(const Plan& plan, Backend& backend, Injector& injector, ProgressLog& progress,
           const std::function<void(Series)>& keep);

}  // namespace collsight::bench
