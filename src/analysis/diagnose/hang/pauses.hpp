// The waits and pauses that a job got over, against which a standstill at its end is held.
#pragma once

#include "analysis/diagnose/hang/stalls.hpp"
#include "analysis/iterations/job_model.hpp"
#include "model/finding.hpp"

namespace collsight {

/// The longest wait that comes again and again. A checkpoint's does not, so it excuses no other standstill.
Nanos ordinary_wait(const JobModel& model);

/// The longest that the job has waited in such a call for a rank that `stall` waits for.
Nanos longest_like_wait(const JobModel& model, const Stall& stall);

/// Whether a rank's calling threads worked in the last stretch of a wait from `since` to `until`.
bool works_on_its_cpu(const Rank& rank, Nanos since, Nanos until);

/// In a running job, the waits for ranks that are saving become one note, and one for a busy rank 0 another.
void excuse_pauses(Assessment& hangs);

/// A finding or a note, if all ranks of a loop stopped outside their calls and never went on.
Assessment find_standstill(const JobModel& model, std::optional<Nanos> patience);

/// A running job gets this long. One that has ended will not recover, and needs less.
constexpr Nanos kRunningPatience = std::chrono::seconds{10};
constexpr Nanos kEndedPatience = std::chrono::seconds{1};
/// PyTorch's default time-out for NCCL. No checkpoint or evaluation is meant to outlast it.
constexpr Nanos kLongestPause = std::chrono::minutes{10};
/// A wait is unusual at this many times the longest that the run got over.
constexpr int kOverLongestWait = 3;
constexpr double kJustOverLongestWait = 1.25;

}  // namespace collsight
