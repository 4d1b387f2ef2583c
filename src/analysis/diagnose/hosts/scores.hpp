// Each run of a benchmark beside the runs like it: as fast, slow, or failed.
#pragma once

#include "trace/evidence.hpp"

namespace collsight {

using Day = std::chrono::sys_days;

/// Far enough below the usual to be a fault by itself, however the runs scatter.
constexpr double kPlainlySlow = 0.7;

/// Trends need this many days.
constexpr std::size_t kFewestDays = 3;
/// A fault is over after this many days with good runs only.
constexpr std::size_t kDaysToRecover = 2;

/// Of a host's days, each bad or not. The greatest day unless enough good ones follow: a fault that comes and
/// goes needs twice its longest pause on top. The least if none was bad.
Day last_day_of_fault(const std::map<Day, bool>& days);

struct ScoredRun {
  const BenchmarkRun* run = nullptr;
  std::vector<std::size_t> hosts;  ///< Places in `Scores::hosts`, rising.
  Day day{};
  std::size_t kind = 0;  ///< The same for runs of the same collectives on as many of the same GPUs.
  bool failed = false;
  bool slow = false;
  bool is_forgiven = false;     ///< It was slow, but most of its repeats on that day were not.
  std::optional<double> share;  ///< Of the usual bandwidth, at its largest sizes.
  double busbw_gbps = 0;
};

struct Scores {
  std::vector<std::string> hosts;  ///< Sorted.
  std::vector<ScoredRun> runs;     ///< The earliest day first.
  std::size_t days = 0;
};

/// Leaves out the runs that name no host, and those that failed where none like them did well.
Scores score_runs(const Evidence& evidence);

}  // namespace collsight
