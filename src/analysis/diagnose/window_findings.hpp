// Makes one finding of each fault that a long run's windows and summaries show.
#pragma once

#include <map>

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

  /// Those that cost enough. Their costs are a share of `run_time`, of which `summarised` was seen only in
  /// the summaries.
  std::vector<Finding> take(Nanos run_time, Nanos summarised);
  [[nodiscard]] Nanos steady_time() const;
  /// The window that shows a finding of `take` best, by its place among those added.
  [[nodiscard]] std::optional<std::size_t> window_of(const Finding& finding) const;

 private:
  struct SeenFault {
    Finding finding;
    std::size_t shown_in = 0;
    TimeSpan span;
    std::map<std::size_t, Nanos> costs;  ///< By window.
    double last_rate = 0;               ///< The share of the last one's time that it cost, from its onset on.
    std::optional<Finding> summarised;  ///< The spells that it explains.
    Nanos beyond_windows{};             ///< The part of their cost that no window has.
  };

  [[nodiscard]] bool was_seen_whole(const Finding& summarised) const;
  /// Of a span, as a share.
  [[nodiscard]] double seen_of(const TimeSpan& span) const;
  [[nodiscard]] bool explains(const SeenFault& fault, const Finding& summarised) const;
  [[nodiscard]] std::optional<Finding> with_whole_cost(const SeenFault& fault, Nanos run_time,
                                                       Nanos summarised) const;

  std::vector<JudgedWindow> windows_;
  std::vector<SeenFault> faults_;
  std::vector<Finding> unexplained_;
};

}  // namespace collsight
