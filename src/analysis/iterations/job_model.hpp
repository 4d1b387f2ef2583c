// All that is worked out about a run's structure, once, for the analyses of its time.
#pragma once

#include "analysis/iterations/pace.hpp"
#include "analysis/iterations/work.hpp"
#include "analysis/matching/unseen.hpp"

namespace collsight {

/// It refers to the trace and its matches.
struct JobModel {
  /// A benchmark's sweep is no job's loop, so for that `has_loop` is false.
  JobModel(const Trace& run, const Matches& matched, bool has_loop = true);
  JobModel(const JobModel&) = delete;
  JobModel& operator=(const JobModel&) = delete;
  ~JobModel() = default;

  const Trace& trace;
  const Matches& matches;
  std::optional<Loop> loop;
  Paces paces;
  Layout layout;
  JobGraph graph;
  WorkTable work;
  Unseen unseen;
  /// Nearly all calls are in the graph, on one clock, so that it can be replayed.
  bool is_whole = false;

  /// What a cost is a share of: the run after its warm-up.
  [[nodiscard]] Nanos run_time() const {
    return std::max(matches.steady_time(), loop ? loop->steady_length() : Nanos{});
  }
  /// Whether so much work may be hidden behind waits that a replay can save far less than a fix would.
  [[nodiscard]] bool understates() const { return 20 * work.all_hidden() >= matches.steady_time(); }
};

/// Steady iterations, from `first` to before `end`.
struct IterationRange {
  std::size_t first = 0;
  std::size_t end = 0;

  std::span<const std::size_t> left_out;  ///< Rising. A checkpoint would swamp every mean.

  [[nodiscard]] bool holds(std::size_t iteration) const {
    return iteration >= first && iteration < end && !std::ranges::binary_search(left_out, iteration);
  }
  [[nodiscard]] std::int64_t size() const {
    return static_cast<std::int64_t>(end - first) -
           (std::ranges::lower_bound(left_out, end) - std::ranges::lower_bound(left_out, first));
  }
};

/// The most processes that share one GPU. The driver then runs their kernels in turns.
int processes_on_a_gpu(const Trace& trace);

}  // namespace collsight
