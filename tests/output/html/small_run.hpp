// A run of four ranks with round numbers, in which rank 2 is late, with every kind of data that a report
// shows.
#pragma once

#include "output/html/report.hpp"

namespace collsight::test {

struct SmallRun {
  /// Twenty all-reduces of 1 MiB, 10 ms apart, that take 1 ms once all have arrived. Rank 2 is 50 ms late for
  /// the first, 5 ms for #7, and 2 ms for the others.
  Trace trace;
  Diagnosis diagnosis;
  /// All-reduce and all-gather at 1 KiB, 1 MiB and 1 GiB. The times at 1 MiB are 96 to 104 µs.
  Measurements measurements;

  [[nodiscard]] Report report() const { return {"A small run", diagnosis, &trace, &measurements}; }
};

SmallRun small_run();

}  // namespace collsight::test
