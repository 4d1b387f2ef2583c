// A row as nccl-tests reports it, in its table and in its JSON: one size out of place and in place, with all
// groups together.
#pragma once

#include <array>
#include <string>

#include "workflows/bench/bench_run.hpp"

namespace collsight {

struct NcclTestsHalf {
  double time_us = 0;  ///< With -C, the host's time in the call.
  double algorithm_gbps = 0;
  double bus_gbps = 0;
  std::optional<std::uint64_t> wrong;
  std::vector<double> all_iterations_us;  ///< Timed singly, on the slowest rank.
  std::vector<double> sorted_us;          ///< Those that -K does not skip. The rest is of these.
  double mean_us = 0;
  double deviation_us = 0;

  /// By nearest rank.
  [[nodiscard]] double percentile_us(std::size_t percent) const {
    return sorted_us.at(std::max<std::size_t>((sorted_us.size() * percent + 99) / 100, 1) - 1);
  }
  [[nodiscard]] double variation_percent() const { return deviation_us / mean_us * 100; }
};

struct NcclTestsRow {
  Bytes size = 0;
  std::uint64_t count = 0;
  std::string_view type;
  std::string_view reduction;
  int root = -1;
  std::array<NcclTestsHalf, 2> halves;
};

/// The row that ends with that series, if one does.
std::optional<NcclTestsRow> nccl_tests_row(const measure::BenchRun& run, std::size_t series);

/// "2026-01-31 23:59:59", local.
std::string nccl_tests_time(std::time_t time = std::time(nullptr));

/// "0000:18:00", without the function; "none" for a rank with no GPU.
std::string nccl_tests_address(const RankLocation& location);

}  // namespace collsight
