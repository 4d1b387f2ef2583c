// One run in a folder, of any length. Its outline and its summaries cover all of it, and its events are read
// a window at a time. Times count from the start of the run.
#pragma once

#include "trace/history.hpp"
#include "trace/runs.hpp"
#include "trace/writer_files.hpp"

namespace collsight {

class RecordedJob {
 public:
  /// `files` has an entry for each writer of `outlines`, and those are moved from. `read_at` is as for
  /// `is_running`.
  RecordedJob(RecordedRun outlines, std::map<std::uint64_t, WriterFiles>& files, Nanos read_at);

  /// Its ranks, hosts and communicators, when it ran and whether it still does. It has no ops.
  [[nodiscard]] const Trace& outline() const { return outline_; }
  void warn(const Note& note);
  /// Its segments and summaries.
  [[nodiscard]] std::vector<std::filesystem::path> files() const;

  /// Where every rank's events are kept, and where any rank's are.
  [[nodiscard]] const TimeSpans& held_by_all() const { return held_by_all_; }
  [[nodiscard]] const TimeSpans& held_by_any() const { return held_by_any_; }
  /// What all ranks together wrote for each of the busiest rank's calls.
  [[nodiscard]] double bytes_per_call() const;

  /// Of the rank that made the most calls.
  [[nodiscard]] const RankHistory& busiest() const { return busiest_; }
  [[nodiscard]] const CallCount& calls() const { return calls_; }
  /// Reads every rank's summary. Several threads call `visit` at once.
  void for_each_history(const std::function<void(const RankHistory&)>& visit) const;

  /// All events since each rank's last deletion, at once.
  [[nodiscard]] Trace read_latest() const;
  /// The calls made in `span`. One after another, neighbouring spans give each call once. With
  /// `with_last_calls`, a rank that stopped before the span brings its last ones, which show where it stands.
  Trace read(const TimeSpan& span, bool with_last_calls = false);
  /// The same, of the busiest rank's process alone.
  Trace read_busiest(const TimeSpan& span);

 private:
  struct JobWriter {
    WriterFiles files;
    format::Fields process;
    TimeSpan gone{{}, {}};  ///< The time of the writers just before it, if all their files were deleted.
    std::map<std::uint32_t, std::pair<int, CallSeries>> comms;  ///< By number: the slot, the id and its use.
  };
  struct JobProcess {
    std::vector<JobWriter> writers;
    std::map<int, int> ranks;  ///< By slot.
    std::size_t clock = 0;
  };

  [[nodiscard]] std::vector<RankHistory> histories_of(const JobProcess& process) const;
  void find_held_spans();
  void find_busiest();
  void finish(Trace& trace) const;
  void follow_clocks(const Trace& window, const TimeSpan& span);

  std::vector<JobProcess> processes_;
  Trace outline_;
  std::vector<Note> warnings_;
  /// When the run began, on each of the outline's clocks; and the same as the last window showed it.
  std::vector<Nanos> origins_;
  std::vector<Nanos> drifted_origins_;
  /// Where the last window ended, and the origins that it was cut by.
  std::optional<std::pair<Nanos, std::vector<Nanos>>> last_cut_;
  TimeSpans held_by_all_;
  TimeSpans held_by_any_;
  RankHistory busiest_;
  CallCount calls_;
};

}  // namespace collsight
