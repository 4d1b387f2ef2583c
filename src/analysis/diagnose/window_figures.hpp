// Sums the figures of a long run's windows: calls, budgets, waits, links and iterations.
#pragma once

#include "analysis/diagnose/diagnosis.hpp"
#include "analysis/iterations/long_loops.hpp"

namespace collsight {

class WindowFigures {
 public:
  explicit WindowFigures(const CallCount& calls) : joiner_(calls) {}

  /// `own_share` of the window is not in the one before. Gives how many of the run's iterations came before
  /// the window's first.
  std::size_t add(const Diagnosis& window, double own_share, bool cut_off);
  /// 0 if no window had a loop.
  [[nodiscard]] Nanos usual_iteration() const { return latest_ ? latest_->median : Nanos{}; }
  /// What fixes would save grows by `saved_times`, for the time that no window has.
  void move_into(Diagnosis& diagnosis, double saved_times);

 private:
  void add_ranks(const Diagnosis& window);
  std::size_t add_iterations(const Iterations& window, bool cut_off);
  void forget_iterations(std::size_t count);
  [[nodiscard]] std::optional<Iterations> all_iterations();

  Diagnosis sum_;
  std::map<std::pair<std::uint64_t, int>, CommunicatorSummary> communicators_;
  std::map<int, RankSummary> ranks_;
  std::map<std::pair<int, int>, LinkSummary> links_;
  LoopJoiner joiner_;
  Loop loop_;
  std::size_t earlier_ = 0;
  std::vector<PaceChange> earlier_changes_;
  std::optional<Iterations> latest_;
};

}  // namespace collsight
