// A row as nccl-tests reports it, in its table and in its JSON: one size out of place and in place, with all
// groups together.
#pragma once

#include <array>
#include <string>

#include "workflows/bench/bench_run.hpp"

namespace collsight {

/// Of single iterations, on the slowest rank.
struct NcclTestsIterations {
  std::vector<double> times_us;
  double mean_us = 0;
  double deviation_us = 0;

  /// By nearest rank.
  [[nodiscard]] double percentile_us(std::size_t percent) const;
  [[nodiscard]] double variation_percent() const { return deviation_us / mean_us * 100; }
};

struct NcclTestsHalf {
  double time_us = 0;  ///< With -C, the host's time in the call.
  double algorithm_gbps = 0;
  double bus_gbps = 0;
  std::optional<std::uint64_t> wrong;
  NcclTestsIterations iterations;
  std::vector<double> all_iterations_us;  ///< With those that -K skips.
};

struct NcclTestsRow {
  Bytes size = 0;
  std::uint64_t count = 0;
  std::string_view type;
  std::string_view reduction;
  int root = -1;
  std::array<NcclTestsHalf, 2> halves;
};

class NcclTestsRows {
 public:
  explicit NcclTestsRows(const measure::Benchmark& benchmark) : benchmark_(benchmark) {}

  /// Gives a row with the last of its series.
  std::optional<NcclTestsRow> add(const Series& series, const measure::Figures& figures);

 private:
  using Part = std::pair<Series, measure::Figures>;
  [[nodiscard]] NcclTestsHalf half_of(std::span<const Part> groups) const;

  const measure::Benchmark& benchmark_;
  std::vector<Part> parts_;
};

/// "2026-01-31 23:59:59", local.
std::string nccl_tests_time();

/// "0000:18:00", without the function; "none" for a rank with no GPU.
std::string nccl_tests_address(const RankLocation& location);

}  // namespace collsight
