// What a benchmark's series come to: the figures of each, and of the whole run.
#pragma once

#include "base/stats/summary.hpp"
#include "workflows/bench/flags.hpp"

namespace collsight::measure {

struct Figures {
  std::uint64_t count = 0;  ///< NCCL's.
  double median_us = 0;
  std::optional<Interval> interval_us;  ///< Of the median, 95%. Six samples are the fewest that give one.
  std::optional<double> precision;
  std::vector<double> single_calls_us;  ///< Without those that -K skips; empty if none were timed alone.
  double algorithm_gbps = 0;
  double bus_gbps = 0;
  int slowest_rank = 0;  ///< Of the job.
  double slowest_rank_us = 0;
};

/// Gives each series of a run its figures, in the order in which they come.
class Tally {
 public:
  explicit Tally(const Benchmark& benchmark);

  Figures add(const Series& series);

  [[nodiscard]] std::size_t series() const { return series_; }
  /// Of those that were sampled for a precision, the ones that ran out of time first.
  [[nodiscard]] std::size_t imprecise() const { return imprecise_; }
  /// A rank's result in a series counts once, as in nccl-tests' "Out of bounds values".
  [[nodiscard]] std::size_t wrong_results() const { return wrong_results_; }
  [[nodiscard]] double mean_bus_gbps() const;
  /// By nccl-tests' rule: under nine tenths of NCCL_TESTS_MIN_BW.
  [[nodiscard]] bool too_slow() const;
  [[nodiscard]] bool failed() const { return wrong_results_ > 0 || too_slow(); }

 private:
  const Benchmark& benchmark_;
  std::vector<bench::SweepPoint> steps_;
  std::size_t series_ = 0;
  std::size_t imprecise_ = 0;
  std::size_t wrong_results_ = 0;
  double sum_of_bus_gbps_ = 0;
};

/// As nccl-tests has it: a hypercube's counts only the bytes that a rank receives.
double reported_algorithm_gbps(const Series& series, double time_us);

}  // namespace collsight::measure
