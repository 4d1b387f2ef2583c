// Runs a benchmark, and gives what its series come to: the figures of each, and of the whole run.
#pragma once

#include <ctime>

#include "base/stats/summary.hpp"
#include "workflows/bench/flags.hpp"

namespace collsight::measure {

struct Figures {
  std::uint64_t count = 0;  ///< NCCL's.
  double median_us = 0;
  std::optional<Interval> interval_us;  ///< Of the median, 95%. Six samples are the fewest that give one.
  std::optional<double> precision;
  bool imprecise = false;               ///< It was sampled for a precision, and ran out of time first.
  std::vector<double> single_calls_us;  ///< Without those that -K skips; empty if none were timed alone.
  double algorithm_gbps = 0;
  double bus_gbps = 0;
  int slowest_rank = 0;  ///< Of the job.
};

struct BenchRun : BenchResult {
  Benchmark benchmark;
  std::time_t began = 0;
  std::vector<Figures> figures;  ///< Of each series.
  std::size_t imprecise = 0;
  /// A rank's in a series count once, as in nccl-tests' "Out of bounds values".
  std::size_t wrong_results = 0;
  double mean_bus_gbps = 0;

  /// By nccl-tests' rule: under nine tenths of NCCL_TESTS_MIN_BW.
  [[nodiscard]] bool too_slow() const {
    return benchmark.least_gbps && mean_bus_gbps < *benchmark.least_gbps * 0.9;
  }
  [[nodiscard]] bool whole() const { return !failure && !interrupted; }
  [[nodiscard]] bool failed() const { return wrong_results > 0 || too_slow() || failure; }
};

/// `grew`, if any, is called once the ranks have met and after each series, which then lacks its choices.
std::optional<BenchRun> run_benchmark(const Benchmark& benchmark, Listener listener,
                                      const std::function<void(const BenchRun&)>& grew);

/// The file that `--output` names, which may be a folder. Refuses one that is not to be replaced.
std::filesystem::path samples_file(const std::filesystem::path& output);

/// Leaves an earlier file alone if nothing was measured.
void keep_samples(const std::filesystem::path& output, Measurements measurements);

/// As nccl-tests has it: a hypercube's counts only the bytes that a rank receives.
double reported_algorithm_gbps(const Series& series, double time_us);

}  // namespace collsight::measure
