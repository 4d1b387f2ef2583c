#include "workflows/bench/bench_run.hpp"

#include "base/error.hpp"
#include "model/check_facts.hpp"
#include "model/file_kinds.hpp"
#include "model/measurements_file.hpp"
#include "worker/stopping.hpp"

namespace collsight::measure {
namespace {

/// For the first series that has none.
void add_figures(BenchRun& run, const std::vector<bench::SweepPoint>& steps) {
  const bench::SweepSpec& stage = run.benchmark.stage();
  const Series& series = run.measurements.series[run.figures.size()];
  const bench::SweepPoint& step =
      steps[run.figures.size() / std::max<std::size_t>(stage.groups.size(), 1) % steps.size()];
  const bool by_matrix = series.collective == Collective::all_to_all_v && !stage.traffic.matrix.empty();
  Figures figures{.count = by_matrix ? 0 : call_of(step, stage, series.ranks).count,
                  .median_us = median(series.times_us),
                  .precision = bench::precision_of(series.times_us)};
  if (figures.precision) figures.interval_us = median_interval(series.times_us);
  const std::vector<double>& singles = series.timing == Timing::host ? series.call_times_us : series.times_us;
  const auto skipped =
      std::min<std::ptrdiff_t>(run.benchmark.flags.skipped_iterations, std::ssize(singles) - 1);
  if (!singles.empty()) figures.single_calls_us.assign(singles.begin() + skipped, singles.end());
  figures.algorithm_gbps = reported_algorithm_gbps(series, figures.median_us);
  figures.bus_gbps = bus_gbps(series.collective, series.ranks, series.size, figures.median_us);

  const auto slowest = std::ranges::max_element(series.rank_times_us);
  const auto place = static_cast<std::size_t>(slowest - series.rank_times_us.begin());
  figures.slowest_rank = series.members.empty() ? static_cast<int>(place) : series.members[place];
  figures.imprecise = stage.method.precision > 0 && figures.precision > stage.method.precision;

  run.imprecise += figures.imprecise ? 1 : 0;
  run.wrong_results += series.wrong_results.size();
  run.mean_bus_gbps += (figures.bus_gbps - run.mean_bus_gbps) / static_cast<double>(run.figures.size() + 1);
  run.figures.push_back(std::move(figures));
}

}  // namespace

std::optional<BenchRun> run_benchmark(const Benchmark& benchmark, Listener listener,
                                      const std::function<void(const BenchRun&)>& grew) {
  BenchRun so_far{{}, benchmark, std::time(nullptr)};
  const std::vector<bench::SweepPoint> steps = steps_of(benchmark.stage(), benchmark.request.ranks());
  if (grew) {
    listener.began = [&](const Measurements& beginning) {
      so_far.measurements = {.setup = beginning.setup, .locations = beginning.locations};
      grew(so_far);
    };
    listener.measured = [&](const Series& series) {
      so_far.measurements.series.push_back(series);
      add_figures(so_far, steps);
      grew(so_far);
    };
  }
  std::optional<BenchResult> result = run(benchmark.request, listener);
  if (!result) return std::nullopt;
  static_cast<BenchResult&>(so_far) = std::move(*result);
  while (so_far.figures.size() < so_far.measurements.series.size()) add_figures(so_far, steps);
  return so_far;
}

std::filesystem::path samples_file(const std::filesystem::path& output) {
  std::filesystem::path file = is_directory(output) ? output / kMeasurementsName : output;
  require_replaceable(file, kMeasurementsFile);
  const std::filesystem::path real = weakly_canonical(absolute(file));
  if (real.filename() == kMeasurementsName && is_check_folder({real.parent_path()}))
    throw Error("{}: belongs to a run of check, and would be replaced; choose another name", file.string());
  return file;
}

void keep_samples(const std::filesystem::path& output, Measurements measurements) {
  // A call with no elements does nothing, and so has a row only because nccl-tests gives it one.
  std::erase_if(measurements.series, [](const Series& series) { return series.size == 0; });
  if (!measurements.series.empty()) write_measurements(samples_file(output), measurements);
}

double reported_algorithm_gbps(const Series& series, double time_us) {
  if (series.collective == Collective::hypercube)
    return bus_gbps(series.collective, series.ranks, series.size, time_us);
  return algorithm_gbps(series.size, time_us);
}

}  // namespace collsight::measure
