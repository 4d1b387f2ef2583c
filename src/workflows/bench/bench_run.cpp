#include "workflows/bench/bench_run.hpp"

#include "worker/stopping.hpp"

namespace collsight::measure {
namespace {

constexpr double kShareOfLeastBandwidth = 0.9;

}  // namespace

Tally::Tally(const Benchmark& benchmark)
    : benchmark_(benchmark), steps_(steps_of(benchmark.stage(), benchmark.request.ranks())) {}

Figures Tally::add(const Series& series) {
  const bench::SweepSpec& stage = benchmark_.stage();
  const bench::SweepPoint& step =
      steps_[series_++ / std::max<std::size_t>(stage.groups.size(), 1) % steps_.size()];
  const bool by_matrix = series.collective == Collective::all_to_all_v && !stage.traffic.matrix.empty();
  Figures figures{.count = by_matrix ? 0 : call_of(step, stage, series.ranks).count,
                  .median_us = median(series.times_us),
                  .precision = bench::precision_of(series.times_us)};
  if (figures.precision) figures.interval_us = median_interval(series.times_us);
  const std::vector<double>& singles = series.timing == Timing::host ? series.call_times_us : series.times_us;
  const auto skipped = std::min<std::ptrdiff_t>(benchmark_.flags.skipped_iterations, std::ssize(singles) - 1);
  if (!singles.empty()) figures.single_calls_us.assign(singles.begin() + skipped, singles.end());
  figures.algorithm_gbps = reported_algorithm_gbps(series, figures.median_us);
  figures.bus_gbps = bus_gbps(series.collective, series.ranks, series.size, figures.median_us);

  const auto slowest = std::ranges::max_element(series.rank_times_us);
  const auto place = static_cast<std::size_t>(slowest - series.rank_times_us.begin());
  figures.slowest_rank = series.members.empty() ? static_cast<int>(place) : series.members[place];
  figures.slowest_rank_us = *slowest;

  if (stage.method.precision > 0 && figures.precision > stage.method.precision) ++imprecise_;
  wrong_results_ += series.wrong_results.size();
  sum_of_bus_gbps_ += figures.bus_gbps;
  return figures;
}

double Tally::mean_bus_gbps() const {
  return series_ == 0 ? 0 : sum_of_bus_gbps_ / static_cast<double>(series_);
}

bool Tally::too_slow() const {
  return benchmark_.least_gbps && mean_bus_gbps() < *benchmark_.least_gbps * kShareOfLeastBandwidth;
}

double reported_algorithm_gbps(const Series& series, double time_us) {
  if (series.collective == Collective::hypercube)
    return bus_gbps(series.collective, series.ranks, series.size, time_us);
  return algorithm_gbps(series.size, time_us);
}

}  // namespace collsight::measure
