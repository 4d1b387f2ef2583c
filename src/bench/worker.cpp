#include "bench/worker.hpp"

#include <cstdio>
#include <cstdlib>

#include "bench/stations.hpp"
#include "bench/sweep.hpp"
#include "model/measurements_file.hpp"
#include "record/environment.hpp"

namespace collsight::bench {
namespace {

Measurements no_series_yet(const Backend& backend, std::span<const Station> stations) {
  Measurements measurements{.setup = backend.describe()};
  for (const Station& station : stations) measurements.seats.push_back(station.seat);
  for (const auto& [name, value] : record::describe_process()) {
    if (name.starts_with("NCCL_") || name == "collsight") measurements.setup[name] = value;
  }
  // It names a rank, and is no setting of the run.
  measurements.setup.erase("NCCL_HOSTID");
  return measurements;
}

void run_rank(const Plan& plan, World& world, int rank, ProgressLog& progress) {
  // Outside the `try`, so that an error does not release it.
  std::unique_ptr<Backend> backend;
  try {
    backend = world.connect(rank);
    progress.count_call();
    backend->align();
    // This also starts NCCL's proxy thread, which comes with the first connection, and which a fault may
    // need.
    const std::vector<Station> stations = gather_stations(world.station(rank), *backend);
    if (rank == 0) write_measurements(plan.measurements, no_series_yet(*backend, stations));
    Injector injector(world, *backend);
    sweep(plan, *backend, stations, injector, progress, [&](const Series& series) {
      if (rank == 0) append_series(plan.measurements, series);
    });
    progress.count_call();
    backend.reset();
    progress.end(RankState::finished, "");
  } catch (const std::exception& error) {
    progress.end(RankState::failed, error.what());
    std::fprintf(stderr, "rank %d: %s\n", rank, error.what());
    std::fflush(stdout);
    std::_Exit(kWorkerFailed);
  }
}

}  // namespace

void run_worker(std::span<const std::string> arguments, World& world) {
  const Plan plan = plan_from_arguments(arguments);
  // Made here, so that their threads do not inherit a rank's name.
  std::map<int, ProgressLog> logs;
  for (const int rank : world.own_ranks()) logs.try_emplace(rank, progress_file(plan.progress, rank));
  on_each_rank(world, [&](int rank) { run_rank(plan, world, rank, logs.at(rank)); });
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
