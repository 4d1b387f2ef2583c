// What the ranks' summaries show of a whole run: where its pace fell and who held it up, and mismatches.
#pragma once

#include "model/finding.hpp"
#include "trace/recorded_job.hpp"

namespace collsight {

/// A fault must cost 2% of a run. In a long one, so much at a stretch is enough.
constexpr Nanos kLongLoss = std::chrono::minutes{5};

struct HistoryVerdict {
  TimeSpans judged;
  /// One for each spell, with a `SlowerPace`; and for each communicator with `DifferingCalls`.
  std::vector<Finding> findings;
  /// Where all ranks stood outside their calls, as for a checkpoint.
  std::vector<TimeSpan> pauses;
};

/// `iteration` is the usual time of one, or 0 if that is unknown.
HistoryVerdict judge_history(const RecordedJob& job, const TimeSpan& asked, Nanos iteration);

}  // namespace collsight
