// Everything that is known of one run, joined into the one value that is judged.
#pragma once

#include <set>

#include "model/check_facts.hpp"
#include "model/pairs.hpp"
#include "trace/evidence.hpp"
#include "trace/recorded_job.hpp"

namespace collsight {

/// A recording whose events are read a window at a time.
struct LongRun {
  std::shared_ptr<RecordedJob> job;
  TimeSpan span;  ///< The part that is asked for.
};

struct Run {
  std::optional<Trace> recording;  ///< Of a long run, only the outline.
  std::optional<LongRun> long_run;
  /// The measurements, and other tools' files. Beside a recording, only the dumps and log lines of its job.
  Evidence evidence;
  std::optional<CheckFacts> facts;
  std::optional<StoredVerdict> stored;  ///< Only where `facts` or `recording` is missing.
  std::optional<bench::PairTimes> pairs;
  std::vector<Note> reading_notes;
  bool lacks_a_path = false;  ///< Some that the user gave could not be joined.
  /// Each is a run of its own, and is read only while it is judged.
  std::set<std::filesystem::path> other_checks;
  /// In a folder of checks, where the newest is the run: the measurements of all, to hold their hosts against
  /// each other.
  Evidence all_checks;

  [[nodiscard]] bool is_check() const { return facts || stored; }
  /// The recording, or else another tool's profile. Dumps have too few times to count as one.
  [[nodiscard]] const Trace* timeline() const {
    if (recording) return &*recording;
    return evidence.trace && evidence.trace_format != kFlightFormat ? &*evidence.trace : nullptr;
  }
};

/// collsight's own measurements, which were read from the file or run folder `path`.
Evidence own_evidence(Measurements measurements, const std::filesystem::path& path);

/// A run folder of `check` or `bench`, or a measurements file. `choice` is as for `read_recording`.
Run read_run_folder(const std::filesystem::path& path, const std::string& choice = {});

/// A run that has only this recording. A short one is read at once.
Run run_of(RecordedJob job, const TimeSpan& span = {});

/// Adds to the `recorded` run what else lies in its `folder` or below, and in `others` beside it. Where the
/// recording is part of a run folder within `folder`, that is the run.
Run read_recorded_run(const std::filesystem::path& folder, std::span<const std::filesystem::path> others,
                      const std::string& choice, Run recorded);

/// Adds to a recorded run the dumps and log lines of its job in these files or folders. False if some are
/// left out.
bool add_files_beside(const std::vector<std::filesystem::path>& paths, Run& run);

/// Adds the checks in or below `path` that were made after `since`.
void add_other_checks(const std::filesystem::path& path, std::filesystem::file_time_type since, Run& run);

}  // namespace collsight
