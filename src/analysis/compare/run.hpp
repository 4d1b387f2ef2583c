// One source's times and settings, in the form in which any two can be compared.
#pragma once

#include "model/measurements.hpp"
#include "trace/evidence.hpp"

namespace collsight::compare {

struct ComparedRun {
  Measurements measurements;  ///< Series with different `run` numbers count as runs of their own.
  /// Of a recording: its collectives with the wait for late ranks, which no benchmark has.
  std::vector<Series> with_waiting;
  /// What a log says went wrong beyond its counts of wrong elements, each to follow the side's name.
  std::vector<std::string> faults;
  bool cut_short = false;
};

ComparedRun run_of(const Trace& trace);
/// `evidence` is what was read with the measurements, if they were imported.
ComparedRun run_of(Measurements measurements, const Evidence& evidence);

}  // namespace collsight::compare
