// How a series is timed, how long it is sampled and how it is checked. The letters are nccl-tests' flags.
#pragma once

#include "worker/backend.hpp"

namespace collsight::bench {

/// What follows each iteration (-z).
enum class Blocking : std::uint8_t {
  none = 0,  ///< The next at once: they are pipelined.
  wait_and_barrier = 1,
  wait = 2,
  wait_and_untimed_barrier = 3,
};

/// Whose time a sample is (-a).
enum class OverRanks : std::uint8_t { first = 0, mean = 1, least = 2, most = 3 };

/// nccl-tests' default for -n.
constexpr int kUsualIterations = 20;

struct Method {
  /// With `host`, a sample is the mean of a batch of iterations. With `events` or `kernel` it is one
  /// iteration.
  Timing timing = Timing::host;
  Blocking blocking = Blocking::none;
  OverRanks over_ranks = OverRanks::mean;
  int warm_ups = 1;        ///< -w. One more call always follows them, whose time sizes the batches.
  int iterations = 0;      ///< -n, in a batch. With 0 it is 20, or fewer for long calls.
  int grouped = 1;         ///< -m: the calls in an iteration.
  int graph_launches = 0;  ///< -G: a batch is captured once, and a sample replays it so often.

  /// Sampling stops once the median's 95% interval is within this share of it. With 0 it takes as many
  /// samples as fit in `series_time`.
  double precision = 0.02;
  int fewest_samples = 8;
  int most_samples = 10000;
  Nanos series_time = std::chrono::seconds{1};  ///< After which no more than the fewest are taken.

  /// After the batches, so many iterations are timed one by one, for `call_times_us`. With a `precision`,
  /// fewer where they would add more than a quarter to the series.
  int single_calls = 0;
  bool dispatch = false;  ///< Whether to measure `dispatch_us`.

  int checks = 1;       ///< -c
  int unalign = 0;      ///< -u, in elements.
  bool rotates = true;  ///< Whether calls move through the buffers, as nccl-tests' do, to stay out of caches.
  Memory memory = Memory::library;  ///< -R

  /// For a run that is recorded and diagnosed: ranks meet only where the recording does not show it, and
  /// wrong data ends the run.
  bool diagnosed = false;
};

}  // namespace collsight::bench
