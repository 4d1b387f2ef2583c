// Makes one finding of each fault that a long run's windows and summaries show.
#pragma once

#include "model/finding.hpp"

namespace collsight {

struct JudgedWindow {
  TimeSpan read;
  TimeSpan own;            ///< Without the overlap with the window before.
  Nanos steady_time{};     ///< Of its own part.
  Nanos overlap_excess{};  ///< How much longer than its median the iterations in the overlap took.
  std::size_t earlier_iterations = 0;
};

class WindowFindings {
 public:
  /// Windows come in order, with no open end.
  void add(const JudgedWindow& window, std::vector<Finding> findings);
  /// After the last window.
  void add_from_summaries(Finding finding);

  /// Those that cost enough. `run_time` is what the summaries' costs are a share of.
  std::vector<Finding> take(Nanos run_time);
  [[nodiscard]] Nanos steady_time() const;
  /// The window that shows a finding of `take` best, by its place among those added.
  [[nodiscard]] std::optional<std::size_t> window_of(const Finding& finding) const;

 private:
  struct SeenFault {
    Finding finding;
    std::size_t shown_in = 0;
    Nanos most{};  ///< Its cost in that window.
    Sighting sighting;
    std::size_t last_window = 0;
    double last_rate = 0;  ///< The share of that window's time that it cost, from its onset on.
    Nanos steady_time{};   ///< Of the windows that showed it.
    Nanos streak{};        ///< Its cost in the last windows in a row, and in the costliest such row.
    Nanos worst_streak{};
    std::optional<Finding> summarised;
  };

  [[nodiscard]] bool was_seen_whole(const Finding& summarised) const;
  [[nodiscard]] static bool explains(const SeenFault& fault, const Finding& summarised);

  std::vector<JudgedWindow> windows_;
  std::vector<SeenFault> faults_;
  std::vector<Finding> unexplained_;
};

}  // namespace collsight
