// Runs a job's graph again with something changed, to see how much sooner each iteration would have ended.
#pragma once

#include <functional>

#include "analysis/iterations/graph.hpp"

namespace collsight {

/// What is left empty stays as it was.
struct Alteration {
  /// Gives the work before a launch, from what it was.
  std::function<Nanos(LaunchPlace, Nanos)> work;
  /// Gives the time that a meeting takes once all are there, from what it was.
  std::function<Nanos(const Meeting&, Nanos)> transfer;
};

struct Replayed {
  std::vector<Nanos> saved_by_rank;  ///< How much sooner each rank's last launch ends.
  std::vector<Nanos> times;          ///< Of the loop's iterations.
  Nanos waiting{};  ///< For other ranks, in the iterations from `waits_from` on, as the mean over ranks.
};

Replayed replay(const JobGraph& graph, const std::optional<Loop>& loop, const Alteration& alteration,
                std::optional<std::size_t> waits_from = {});

}  // namespace collsight
