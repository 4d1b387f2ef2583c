// How long a rank's proxy threads were ready to run and had no CPU.
#pragma once

#include "trace/trace.hpp"

namespace collsight {

/// The threads that move its data, of those with run-queue figures.
std::vector<const Thread*> proxy_threads(const Rank& rank);

/// Between two times, taking the delay as even from each sample to the next.
Nanos run_queue_delay(const Thread& thread, Nanos from, Nanos to);

}  // namespace collsight
