#include "compare/run.hpp"

#include <set>

#include "base/text.hpp"
#include "diagnose/recorded_times.hpp"

namespace collsight::compare {

Run run_of(const Trace& trace) {
  std::map<std::string, std::set<std::string>> values;
  for (const Rank& rank : trace.ranks) {
    for (const auto& [name, value] : rank.settings) values[name].insert(value);
    if (!rank.host.empty()) values["hosts"].insert(rank.host);
    if (!rank.library.empty()) values["backend"].insert(rank.library);
    values["level"].emplace(name(rank.level));
  }
  const Matches matches(trace);
  Run run{.measurements = {.series = recorded_times(matches, RecordedTime::moving)},
          .with_waiting = recorded_times(matches, RecordedTime::with_waiting)};
  for (const auto& [name, each] : values)
    run.measurements.setup[name] = joined(std::vector(each.begin(), each.end()), ", ");
  run.measurements.setup["ranks"] = std::to_string(trace.world);
  return run;
}

}  // namespace collsight::compare
