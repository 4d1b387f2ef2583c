#include "worker/worker.hpp"

#include <cstdio>

#include "model/measurements_file.hpp"
#include "probes/writer/environment.hpp"
#include "worker/rank_locations.hpp"
#include "worker/sweep.hpp"
#include "worker/task.hpp"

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

}  // namespace

void run_worker(std::span<const std::string> arguments, World& world) {
  const Plan plan = plan_from_arguments(arguments);
  run_task(plan.progress, world, [&](Backend& backend, ProgressLog& progress) {
    const int rank = backend.rank();
    // This also starts NCCL's proxy thread, which comes with the first connection, and which a fault may
    // need.
    const std::vector<RankPlace> places = gather_places(world.place(rank), backend);
    if (rank == 0) write_measurements(plan.measurements, no_series_yet(backend, places));
    Injector injector(world, backend);
    sweep(plan, backend, places, injector, progress, [&](const Series& series) {
      if (rank == 0) append_series(plan.measurements, series);
    });
    progress.count_call();
  });
}

int worker_main(int argc, char** argv, const std::function<void(std::span<const std::string>)>& body) {
  // NCCL logs to stdout, and a rank that is killed must not take its last lines with it.
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  try {
    body(std::vector<std::string>(argv + 1, argv + argc));
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return kWorkerFailed;
  }
}

}  // namespace collsight::bench
