#include "analysis/compare/run.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "analysis/matching/recorded_times.hpp"
#include "base/text.hpp"

namespace collsight::compare {

ComparedRun run_of(const Trace& trace) {
  std::map<std::string, std::set<std::string>> values;
  for (const Rank& rank : trace.ranks) {
    for (const auto& [name, value] : rank.settings) values[name].insert(value);
    if (!rank.host.empty()) values["hosts"].insert(rank.host);
    if (!rank.library.empty()) values["backend"].insert(rank.library);
    values["level"].emplace(name(rank.level));
  }
  const Matches matches(trace);
  ComparedRun run{.measurements = {.series = recorded_times(matches, RecordedTime::moving)},
                  .with_waiting = recorded_times(matches, RecordedTime::with_waiting)};
  for (const auto& [name, each] : values)
    run.measurements.setup[name] = joined(std::vector(each.begin(), each.end()), ", ");
  run.measurements.setup["ranks"] = std::to_string(trace.world);
  return run;
}

ComparedRun run_of(Measurements measurements, const Evidence& evidence) {
  ComparedRun run{.measurements = std::move(measurements),
                  .cut_short = std::ranges::any_of(evidence.runs, &BenchmarkRun::cut_short)};
  const auto failed =
      std::ranges::find_if(evidence.runs, [](const BenchmarkRun& each) { return !each.failure.empty(); });
  if (failed != evidence.runs.end())
    run.faults.push_back(fmt::format("failed in the run at {}: {}", failed->place, failed->failure));
  if (std::ranges::any_of(evidence.runs, [](const BenchmarkRun& each) { return each.failed_checks > 0; }) ||
      std::ranges::any_of(evidence.remarks, [](const auto& each) { return each.second.failed; }))
    run.faults.emplace_back("failed the benchmark's own check of its results");
  return run;
}

}  // namespace collsight::compare
