// One start of a benchmark: where and when it ran, and how it ended.
#pragma once

#include <set>
#include <span>

#include "model/log_time.hpp"
#include "model/measurements.hpp"

namespace collsight {

struct RunDate {
  LogTime time;           ///< It has a year.
  bool is_files = false;  ///< It is only when the file was last written, which a copy may have changed.
};

/// Copies of a benchmark that were started as one job, and each ran alone.
struct SeparateCopies {
  int copies = 0;
  int ranks_each = 0;
  std::vector<std::string> hosts;
};

struct BenchmarkRun {
  std::string place;  ///< "night.log:14".
  std::string file;
  std::optional<RunDate> date;
  std::map<std::string, std::string> setup;
  std::vector<std::string> hosts;       ///< Sorted. Empty if unknown.
  std::vector<RankLocation> locations;  ///< Of one communicator, as far as they are listed.
  int groups = 1;                       ///< Communicators that ran at once.
  bool is_collsights = false;
  std::size_t first_series = 0;
  std::size_t series_count = 0;

  std::uint64_t failed_checks = 0;  ///< nccl-tests' "Out of bounds values".
  bool cut_short = false;
  bool stood_before_rows = false;  ///< It printed its header, and then nothing.
  bool timed_out = false;
  std::string failure;  ///< The line with which it gave up.
  std::string failed_host;
  std::optional<SeparateCopies> separate;

  /// Empty if unknown.
  [[nodiscard]] std::string setting(const std::string& name) const { return setup_entry(setup, name); }
  [[nodiscard]] std::span<const Series> series_in(const std::optional<Measurements>& all) const {
    return all ? std::span(all->series).subspan(first_series, series_count) : std::span<const Series>();
  }
  /// If not, its times say nothing of a GPU's links.
  [[nodiscard]] bool has_own_gpus() const {
    return setting("backend") != "mpi" && setting("share_gpu").empty();
  }
};

using RunSet = std::set<const BenchmarkRun*>;

}  // namespace collsight
