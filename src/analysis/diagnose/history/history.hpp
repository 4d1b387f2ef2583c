// What the ranks' summaries show of a whole run: where its pace fell and who held it up, and mismatches.
#pragma once

#include "model/finding.hpp"
#include "trace/recorded_job.hpp"

namespace collsight {

/// A fault must cost 2% of a run. In a long one, so much at a stretch is enough.
constexpr Nanos kLongLoss = std::chrono::minutes{5};
/// As in a short run, checkpoints and other scattered delays count if they make up a tenth of it.
constexpr double kLeastPausedShare = 0.1;

/// What a spell must cost to be a finding by itself.
Nanos least_loss_in(Nanos run_time);

struct HistoryVerdict {
  TimeSpans judged;
  /// One for each spell, however small, with a `SlowerPace`; and one for each communicator with
  /// `DifferingCalls`.
  std::vector<Finding> findings;
  /// Where all ranks stood outside their calls, or waited for a checkpoint.
  std::vector<TimeSpan> pauses;
};

/// `iteration` is the usual time of one, or 0 if that is unknown.
HistoryVerdict judge_history(const RecordedJob& job, const TimeSpan& asked, Nanos iteration);

}  // namespace collsight
