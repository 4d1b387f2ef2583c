// One source's times and settings, in the form in which any two can be compared.
#pragma once

#include "model/measurements.hpp"
#include "trace/trace.hpp"

namespace collsight::compare {

struct Run {
  Measurements measurements;  ///< Series with different `run` numbers count as runs of their own.
  /// Of a recording: its collectives with the wait for late ranks, which no benchmark has.
  std::vector<Series> with_waiting;
};

Run run_of(const Trace& trace);

}  // namespace collsight::compare
