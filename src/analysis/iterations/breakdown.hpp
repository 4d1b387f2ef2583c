// Where an iteration's time goes.
#pragma once

#include <array>

#include "analysis/iterations/job_model.hpp"

namespace collsight {

/// The mean over ranks and iterations, in parts that add up to `total`.
struct Breakdown {
  Nanos total{};
  Nanos work{};  ///< Outside communication, and in compute kernels beside it where those were recorded.
  std::array<Nanos, kRoleNames.size()> communication{};  ///< By role, once all were there.
  Nanos waiting{};                                       ///< For other ranks, beyond the bubble.
  Nanos bubble{};                                        ///< What an even pipeline would wait too.
  Nanos unseen{};
  /// The part of communication and waiting that unrecorded work may have hidden.
  Nanos may_overlap{};

  [[nodiscard]] Nanos all_communication() const;
  /// Adds what another gives to a mean `among` that many.
  void add(const Breakdown& other, std::int64_t among);
};

/// The model has a loop, and is whole. The bubble is left in `waiting`.
Breakdown break_down(const JobModel& model, IterationRange range);

/// One rank's work in an iteration, as the mean over a range.
struct RankLoad {
  Nanos work{};
  Nanos longest{};  ///< Of the stretches between its launches.
  Nanos excess{};   ///< Over its peers'. It can be below zero.
  double launches = 0;
  Nanos with_hidden{};   ///< Its work, with what it may have done while it waited.
  Nanos sure_excess{};   ///< That, over the mean of it and its peers.
  Nanos excess_error{};  ///< The standard error of that mean.
};

/// Beside the trace's ranks.
std::vector<RankLoad> loads_of(const JobModel& model, IterationRange range);

/// How far the busiest rank of an iteration was beyond the others.
struct Imbalance {
  Nanos time{};          ///< In the whole iteration, with each rank held against its `unpaused_time`.
  std::size_t rank = 0;  ///< An index into the trace's.
  /// Summed over the places in the program, at each of which another may be the busiest.
  Nanos among_peers{};
  std::size_t iteration = 0;
};

/// The median of iterations' times. Where no rank has peers to show its pauses, the first quartile, since
/// most iterations may have one.
Nanos unpaused_time(const JobModel& model, std::vector<Nanos> times);

/// For each iteration of the range.
std::vector<Imbalance> imbalances_of(const JobModel& model, IterationRange range);

}  // namespace collsight
