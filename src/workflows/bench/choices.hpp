// Copies what NCCL chose for each series from a recording of the same run.
#pragma once

#include "model/measurements.hpp"
#include "trace/trace.hpp"

namespace collsight::measure {

/// A recording does not show a call's reduction or buffers, so where calls of one collective, type and size
/// had different choices, their series get none.
void add_choices(Measurements& measurements, const Trace& trace);

}  // namespace collsight::measure
