// Decides when to look at one rank, from its own progress alone. A `record` cannot tell cheaply whether its
// rank is the one that others wait for, so all are looked at, and `why` chooses later.
#pragma once

#include <optional>

#include "base/units.hpp"

namespace collsight::record {

/// Times are on the monotonic clock.
class StackPlan {
 public:
  explicit StackPlan(Nanos now);

  /// The rank has recorded this many events since the last call.
  void note_events(Nanos now, std::size_t events);

  /// Whether it has stood still for long enough that its threads' state is due again. Asking uses the turn.
  bool take_standstill_turn(Nanos now);
  /// Likewise, whether it may be stopped for its native stacks.
  bool take_stop(Nanos now);
  [[nodiscard]] Nanos still_for(Nanos now) const { return now - moved_at_; }

  [[nodiscard]] Nanos next_sample() const { return next_sample_; }
  /// `chance` is drawn from 0 to 1, so that samples do not lock on to the job's loop.
  void note_sample(Nanos now, Nanos cpu_time, double chance);

 private:
  void note_pace(Nanos now, std::size_t events);

  Nanos moved_at_;
  Nanos next_standstill_look_;  ///< This and the next are lengths of a standstill.
  Nanos least_for_stop_;
  bool stopped_ = false;  ///< In this standstill.

  Nanos next_sample_;
  int quick_samples_;     ///< Left in this burst.
  double spare_samples_;  ///< For later bursts.
  Nanos pace_since_;
  std::size_t pace_events_ = 0;
  std::optional<double> usual_pace_;  ///< Events a second.
};

}  // namespace collsight::record
