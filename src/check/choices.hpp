// Adds to measurements what only the recording knows: the algorithm, protocol and channels that NCCL chose.
#pragma once

#include "model/measurements.hpp"
#include "trace/trace.hpp"

namespace collsight::check {

void add_choices(Measurements& measurements, const Trace& trace);

}  // namespace collsight::check
