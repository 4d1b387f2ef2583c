// The parts of `diagnose` that draw on several causes, each in the file of that name.
#pragma once

#include "analysis/diagnose/diagnosis.hpp"
#include "analysis/diagnose/slow/excess.hpp"

namespace collsight {

/// What sets a window apart from a whole run.
struct WindowEdges {
  Nanos counted_from = Nanos::min();  ///< Earlier calls have been counted in the window before.
  bool cut_off = false;               ///< The run goes on after it, so its open calls are no hang.
};

/// diagnose.cpp: true if it could rule the faults out that a trace shows.
bool judge_trace(const Trace& trace, bool is_a_job, const DiagnosisOptions& options, Diagnosis& diagnosis,
                 const WindowEdges& edges = {});

/// diagnose.cpp: how many ranks there were, for how long, and the like.
void describe_run(const Trace& trace, Diagnosis& diagnosis);

/// long_run.cpp: the same as `judge_trace`.
bool judge_long_run(const LongRun& run, const DiagnosisOptions& options, Diagnosis& diagnosis,
                    Trace& last_window);

/// coverage.cpp: a note for each thing that could not be judged. True if lateness could be, on every rank.
bool note_limits(const JobModel& model, const ExcessWork& excess, Diagnosis& diagnosis);

/// coverage.cpp: a note for each part of the run that the trace lacks.
void note_gaps(const Trace& trace, Diagnosis& diagnosis);

/// overview.cpp: the figures that accuse nobody, such as budgets and who waited for whom.
void add_overview(const JobModel& model, Nanos counted_from, Diagnosis& diagnosis);

/// overview.cpp: each pair's sum, of those that a diagnosis keeps.
std::vector<Wait> longest_waits(std::vector<Wait> waits);

/// overview.cpp: keeps `costliest` short, and in order.
void add_if_costly(const CollectiveSummary& collective, std::vector<CollectiveSummary>& costliest);

/// contents.cpp: what other tools' files and measurements say beside the verdict.
void add_contents(const Evidence& evidence, Diagnosis& diagnosis);

/// stopped_job.cpp: the recording has times, dumps have lines of code, and logs have errors.
void join_dumps_and_logs(const Trace& recording, const Evidence& evidence, Diagnosis& diagnosis);

/// stopped_job.cpp: false if the logs show that the dumps are of another run.
bool dumps_fit_logs(const Evidence& evidence);

/// stopped_job.cpp: the same with no recording. True if the logs show a good ending or good results.
bool judge_logs(const Evidence& evidence, const RunChoice& runs, Diagnosis& diagnosis);

/// benchmark_runs.cpp: a benchmark's runs and the logs around them. `curves` is false where each run is a
/// check, which judges its own results. True if it could rule their faults out.
bool judge_runs_and_logs(const Evidence& evidence, bool curves, Diagnosis& diagnosis);

/// benchmark_runs.cpp: false if a host is left in doubt.
bool add_host_findings(HostVerdict hosts, Diagnosis& diagnosis);

/// benchmark_runs.cpp: the speeds beside the hardware's. False if one is too slow, or may be.
bool judge_against_hardware(const Evidence& evidence, const RunSet& left_out, Diagnosis& diagnosis);

/// check_run.cpp: what the supervisor, the data check and the thresholds add to the recording. Gives the
/// verdict that holds if there is no finding, where `recorded` is the recording's.
Verdict judge_check(const Run& run, Verdict recorded, Diagnosis& diagnosis);

/// check_run.cpp: the slow links of a pairwise pass. False if it leaves a doubt.
bool judge_pairwise_pass(const Run& run, Diagnosis& diagnosis);

}  // namespace collsight
