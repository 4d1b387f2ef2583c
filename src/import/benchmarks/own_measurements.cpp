// collsight's own measurements, where they are compressed, piped, or given with other files.
#include "import/benchmarks/sweep.hpp"
#include "import/streams/json.hpp"
#include "model/measurements_file.hpp"

namespace collsight::imports {
namespace {

bool read_own_measurements(Input& input, ImportedFile& file) {
  if (!contains(json_start(input.beginning()), "\"collsight.measurements/")) return false;
  file.parts.emplace_back(parse_measurements(input.read_all(kLargestMeasurements), file.name));
  return true;
}

/// Each file is a run, or as many as it has cycles. They are numbered after the other benchmarks' runs.
void join_own_measurements(Joining& joining) {
  join_sweeps(joining);
  int runs = static_cast<int>(joining.evidence.runs.size());
  for (Measurements& measurements : joining.take<Measurements>()) {
    const int first = runs;
    for (Series& series : measurements.series) {
      runs = std::max(runs, first + series.run.value_or(0) + 1);
      if (first > 0) series.run = first + series.run.value_or(0);
    }
    add_measurements(std::move(measurements), joining.evidence);
  }
}

}  // namespace

extern const Format kOwnMeasurements{"collsight", read_own_measurements, nullptr, join_own_measurements};

}  // namespace collsight::imports
