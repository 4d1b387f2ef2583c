// Finds the runs of a side, and puts each in the form in which it is compared.
#include <algorithm>
#include <set>

#include "analysis/compare/compare.hpp"
#include "analysis/matching/recorded_times.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "model/measurements_file.hpp"
#include "trace/recording.hpp"

namespace collsight::compare {

ComparedSide side_at(const std::filesystem::path& path) {
  std::error_code unreadable;
  if (!is_directory(path, unreadable) || holds_measurements(path)) return {path};
  ComparedSide side{.path = path, .sources = {}};
  for (const auto& entry : std::filesystem::directory_iterator(path, unreadable)) {
    if (holds_measurements(entry) || (entry.is_directory() && holds_recording(entry))) {
      side.sources.push_back(entry);
    } else if (std::string name = entry.path().filename().string(); !name.starts_with('.')) {
      side.unread.push_back(std::move(name));
    }
  }
  std::ranges::sort(side.sources);
  return side.sources.empty() ? ComparedSide{path} : side;
}

ComparedRun run_of(const Trace& trace, const Evidence& evidence, const std::filesystem::path& path) {
  std::map<std::string, std::set<std::string>> values;
  for (const Rank& rank : trace.ranks) {
    for (const auto& [name, value] : rank.settings) values[name].insert(value);
    if (!rank.host.empty()) values["hosts"].insert(rank.host);
    if (!rank.library.empty()) values["backend"].insert(rank.library);
    values["level"].emplace(name(rank.level));
  }
  const Matches matches(trace);
  ComparedRun run{.measurements = {.series = recorded_times(matches, RecordedTime::moving)},
                  .with_waiting = recorded_times(matches, RecordedTime::with_waiting),
                  .notes = evidence.notes};
  if (run.with_waiting.empty()) {
    throw Error(
        "{}: has no timed collective that was repeated; {}", path.string(),
        evidence.trace ? "collsight why says what it does show" : "record at level kernels, and for longer");
  }
  run.warnings = trace.warnings;
  for (const auto& [name, each] : values)
    run.measurements.setup[name] = joined(std::vector(each.begin(), each.end()), ", ");
  run.measurements.setup["ranks"] = std::to_string(trace.world);
  return run;
}

ComparedRun run_of(Measurements measurements, const Evidence& evidence) {
  ComparedRun run{.measurements = std::move(measurements),
                  .cut_short = std::ranges::any_of(evidence.runs, &BenchmarkRun::cut_short),
                  .notes = evidence.notes};
  const auto failed =
      std::ranges::find_if(evidence.runs, [](const BenchmarkRun& each) { return !each.failure.empty(); });
  if (failed != evidence.runs.end())
    run.faults.push_back({SideFault::Code::run_failed, 0, failed->place, failed->failure});
  if (std::ranges::any_of(evidence.runs, [](const BenchmarkRun& each) { return each.failed_checks > 0; }) ||
      std::ranges::any_of(evidence.remarks, [](const auto& each) { return each.second.failed; }))
    run.faults.push_back({SideFault::Code::check_failed});
  return run;
}

}  // namespace collsight::compare
