// Cuts a long run into windows that are read one at a time, so that memory does not grow with its length.
#pragma once

#include "probes/summary/anomalies.hpp"
#include "trace/recorded_job.hpp"

namespace collsight {

/// A window has this many of the busiest rank's calls: about 1.3 MiB of memory for each rank. With a great
/// many ranks or large events it has fewer, but enough to hold all that a CPU has queued ahead of a hang.
constexpr double kWindowCalls = 12000;
constexpr double kFewestWindowCalls = 2048;

/// How many calls a window of this job has at first, and how many it can be given.
double usual_window_calls(const RecordedJob& job);
double most_window_calls(const RecordedJob& job);

/// Whether it is short, and nothing of it has been deleted.
bool fits_one_window(const RecordedJob& job);

/// Parts each span into windows with equal numbers of calls, about `calls` each.
std::vector<TimeSpan> cut_into_windows(const RecordedJob& job, std::span<const TimeSpan> spans, double calls);

/// `window`, begun a little earlier within `held`, so that no iteration or pause falls between two windows.
TimeSpan with_overlap(const RecordedJob& job, const TimeSpan& window, std::span<const TimeSpan> held);

/// The onset and some calls on both sides, with about `most` calls at most.
TimeSpan span_around(const summary::Anomaly& anomaly, const CallCount& calls, double most);

}  // namespace collsight
