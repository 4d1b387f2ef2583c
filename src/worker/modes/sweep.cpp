#include "worker/modes/sweep.hpp"

#include <utility>

#include "model/measurements_file.hpp"
#include "probes/writer/environment.hpp"
#include "worker/rank_locations.hpp"
#include "worker/sweep.hpp"

namespace collsight::bench {
namespace {

Measurements no_series_yet(const Backend& backend, std::span<const RankPlace> places) {
  Measurements measurements{.setup = backend.describe()};
  for (const RankPlace& place : places) measurements.locations.push_back(place.location);
  for (const auto& [name, value] : record::describe_process()) {
    if (name.starts_with("NCCL_") || name == "collsight") measurements.setup[name] = value;
  }
  // It names a rank, and is no setting of the run.
  measurements.setup.erase("NCCL_HOSTID");
  return measurements;
}

Plan without_known_series(Plan plan, Backend& backend) {
  const std::string letters = record::variable(kKnownSeriesVariable);
  if (letters.empty()) return plan;
  std::vector<double> own;
  for (const SweepSpec& stage : plan.stages) own.resize(own.size() + stage.sizes.size());
  for (std::size_t at = 0; at < std::min(own.size(), letters.size()); ++at)
    own[at] = letters[at] == '1' ? 1 : 0;
  const std::vector<double> known = backend.gather(own);
  for (std::size_t at = 0; SweepSpec & stage : plan.stages) {
    for (const Bytes size : std::exchange(stage.sizes, {})) {
      if (known.at(at++) == 0) stage.sizes.push_back(size);
    }
  }
  std::erase_if(plan.stages, [](const SweepSpec& stage) { return stage.sizes.empty(); });
  return plan;
}

}  // namespace

void run_sweep(const SweepTask& task, OwnRanks& ranks) {
  ranks.each_connected([&](ConnectedRank& rank) {
    const bool writes = rank.backend.rank() == 0;
    // This also starts NCCL's proxy thread, which comes with the first connection, and which a fault may
    // need.
    const std::vector<RankPlace> places = gather_places(rank.world, rank.backend);
    if (writes) write_measurements(task.measurements, no_series_yet(rank.backend, places));
    sweep(without_known_series(task.plan, rank.backend), rank, places, [&](const Series& series) {
      if (writes) append_series(task.measurements, series);
    });
  });
}

}  // namespace collsight::bench
