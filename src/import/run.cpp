#include "import/run.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "import/benchmarks/sweep.hpp"
#include "import/import.hpp"
#include "trace/recording.hpp"
#include "trace/windows.hpp"

namespace collsight {
namespace {

namespace fs = std::filesystem;

bool is_file(const fs::path& path) {
  std::error_code absent;
  return fs::is_regular_file(path, absent);
}

bool is_process(const Rank& rank, std::string_view host, int pid) {
  return rank.pid == pid && (host.empty() || is_same_host(rank.host, host));
}

bool has_process(const Trace& trace, std::string_view host, int pid) {
  return std::ranges::any_of(trace.ranks, [&](const Rank& rank) { return is_process(rank, host, pid); });
}

/// The watchdog waits for its dumps for a minute or two before it ends the process.
bool is_near_the_end(const LogTime& time, const Trace& trace) {
  return is_zones_apart(time - utc_time_of(trace.began_unix_ns + trace.end().count()),
                        std::chrono::minutes{3});
}

/// By its processes where it names any, and otherwise by its ranks and times.
bool is_of_recorded_job(const JobLog& log, const Trace& trace) {
  std::set<std::pair<std::string, int>> processes;
  std::optional<LogTime> last;
  for_each_event(log, [&](const LogEvent& event) {
    if (event.by.pid != 0) processes.emplace(event.by.host, event.by.pid);
    if (event.line.time && (!last || *event.line.time - *last > Nanos{})) last = event.line.time;
  });
  if (processes.empty())
    return !log.is_blank() && log.world <= trace.world && (!last || is_near_the_end(*last, trace));
  return std::ranges::any_of(trace.ranks, [&processes](const Rank& rank) {
    return processes.contains({"", rank.pid}) || processes.contains({rank.host, rank.pid}) ||
           processes.contains({std::string(short_name(rank.host)), rank.pid});
  });
}

/// A log at NCCL_DEBUG=WARN names no rank, and one of PyTorch no host. The recording knows both.
void add_recorded_ranks(const Trace& trace, JobLog& log) {
  std::multimap<int, const Rank*> by_pid;
  for (const Rank& rank : trace.ranks) {
    log.ranks[rank.rank] = {rank.rank, rank.host, rank.pid};
    by_pid.emplace(rank.pid, &rank);
  }
  log.world = std::max(log.world, trace.world);
  log.world_is_known = log.world_is_certain = true;
  for_each_event(log, [&](LogEvent& event) {
    std::vector<int> ranks;
    for (auto [each, end] = by_pid.equal_range(event.by.pid); each != end && !event.by.rank; ++each) {
      if (is_process(*each->second, event.by.host, event.by.pid)) ranks.push_back(each->second->rank);
    }
    if (ranks.size() == 1) event.by.rank = ranks.front();
    if (event.by.rank && trace.rank(*event.by.rank) != nullptr) event.by.host = log.host_of(*event.by.rank);
  });
}

/// Empty for a check whose measurements are gone.
Measurements measurements_of(const RunFolder& folder) {
  return is_check_folder(folder) && !holds_measurements(folder.root) ? Measurements()
                                                                     : read_measurements(folder.root);
}

void add_folder(const RunFolder& folder, Measurements measurements, Run& run) {
  run.evidence = own_evidence(std::move(measurements), folder.root);
  try {
    if (is_file(folder.facts()) && holds_measurements(folder.root)) run.facts = read_check_facts(folder);
  } catch (const Error& error) {
    if (!is_file(folder.verdict())) throw;
    run.reading_notes.push_back({NoteCode::facts_unreadable, error.what()});
  }
  if (is_file(folder.verdict()) && !(run.facts && run.recording)) run.stored = read_stored_verdict(folder);
  // Its ranks are gone, however recently they wrote.
  if (run.is_check() && run.recording) run.recording->running = false;
  try {
    if (is_file(folder.pairs())) run.pairs = bench::read_pair_times(folder.pairs());
  } catch (const Error& error) {
    run.reading_notes.push_back({NoteCode::pairs_unreadable, error.what()});
  }
}

/// A folder can hold the recordings of other jobs too. Without the ranks' places, the newest is its own.
bool measured(const Trace& trace, const Measurements& measurements, const std::string& choice) {
  return choice.empty() || std::ranges::any_of(measurements.locations, [&trace](const RankLocation& rank) {
           return has_process(trace, rank.host, rank.pid);
         });
}

/// Keeps the dumps and log lines of the recorded job. Those of an earlier job could accuse its ranks. False
/// if any were left out.
bool add_files_of_the_job(Evidence all, const Trace& trace, Run& run) {
  // Hosts' wall clocks may differ, and a job may go on a little after its last recorded event.
  constexpr Nanos kSlack = std::chrono::seconds{5};
  const Nanos last_call =
      Nanos{all.dumped_calls.began_unix_ns - trace.began_unix_ns} + all.dumped_calls.end();
  const bool dumps_fit = !all.dumps.empty() && all.dumped_calls.world <= trace.world && last_call > Nanos{} &&
                         last_call < trace.end() + kSlack;
  if (dumps_fit) {
    run.evidence.dumps = std::move(all.dumps);
    run.evidence.dumped_calls = std::move(all.dumped_calls);
    run.evidence.unread = all.unread;
  }
  std::erase_if(all.log.processes,
                [&trace](const LoggedProcess& each) { return !has_process(trace, each.host, each.pid); });
  std::erase_if(all.log.warnings,
                [&trace](const LoggedWarning& each) { return !has_process(trace, each.host, each.pid); });
  const bool had_events = !std::ranges::all_of(all.jobs, &JobLog::is_blank);
  std::erase_if(all.jobs, [&trace](const JobLog& each) { return !is_of_recorded_job(each, trace); });
  for (JobLog& job : all.jobs) add_recorded_ranks(trace, job);
  const bool job_log_fits = !had_events || !all.jobs.empty();
  run.evidence.jobs = std::move(all.jobs);
  const bool log_fits = !all.log.processes.empty();
  if (log_fits) run.evidence.log = std::move(all.log);

  Note joined{NoteCode::files_joined};
  Note left_out{NoteCode::files_left_out};
  for (const auto& [format, files] : all.formats) {
    const bool fits = format == kFlightFormat   ? dumps_fit
                      : format == kJobLogFormat ? job_log_fits
                                                : format == kDebugLogFormat && log_fits;
    (fits ? joined : left_out).names.push_back(format == "collsight" ? "measurements" : format);
  }
  for (const Note& note : {joined, left_out}) {
    if (!note.names.empty()) run.reading_notes.push_back(note);
  }
  return left_out.names.empty();
}

}  // namespace

Evidence own_evidence(Measurements measurements, const fs::path& path) {
  Evidence evidence{.formats = {{"collsight", 1}}, .files = 1};
  imports::add_own_measurements(std::move(measurements),
                                is_file(path) ? path : RunFolder{path}.measurements(), evidence);
  return evidence;
}

Run read_run_folder(const fs::path& path, const std::string& choice) {
  const RunFolder folder{path};
  Measurements measurements = measurements_of(folder);
  Run run;
  try {
    if (!is_file(path) && holds_recording(path)) run.recording = read_recording(path, choice);
  } catch (const Error& error) {
    if (!choice.empty() || !is_check_folder(folder)) throw;
    run.reading_notes.push_back({NoteCode::recording_unreadable, error.what()});
  }
  if (!run.recording || measured(*run.recording, measurements, choice))
    add_folder(folder, std::move(measurements), run);
  return run;
}

namespace {

/// It and all folders below it.
std::set<fs::path> folders_within(const fs::path& path) {
  std::set<fs::path> folders{path};
  std::error_code unreadable;
  for (fs::recursive_directory_iterator
           entry(path, fs::directory_options::skip_permission_denied, unreadable),
       end;
       !unreadable && entry != end; entry.increment(unreadable)) {
    if (std::error_code absent; entry->is_directory(absent)) folders.insert(entry->path());
  }
  return folders;
}

/// A run that cannot be read, or was interrupted, says nothing of its hosts.
Evidence measurements_within(const fs::path& path, std::vector<Note>& notes) {
  std::set<fs::path> folders = folders_within(path);
  std::erase_if(folders,
                [](const fs::path& each) { return !holds_measurements(each) && !is_check_folder({each}); });
  Evidence all;
  if (folders.size() < 3) return all;
  for (const fs::path& root : folders) {
    try {
      const RunFolder folder{root};
      const JobEnding ending =
          is_file(folder.facts()) ? read_check_facts(folder).supervision.outcome : JobEnding::finished;
      if (ending == JobEnding::interrupted) continue;
      imports::add_own_measurements(measurements_of(folder), folder.measurements(), all);
      all.runs.back().cut_short |= ending != JobEnding::finished;
    } catch (const Error& error) {
      notes.push_back({NoteCode::files_unreadable, error.what()});
    }
  }
  return all;
}

}  // namespace

Run run_of(RecordedJob job, const TimeSpan& span) {
  if (span == TimeSpan{} && fits_one_window(job)) return {.recording = job.read_latest()};
  const auto shared = std::make_shared<RecordedJob>(std::move(job));
  return {.recording = shared->outline(), .long_run = LongRun{shared, span}};
}

Run read_recorded_run(const fs::path& folder, std::span<const fs::path> others, const std::string& choice,
                      Run recorded) {
  Run run = std::move(recorded);
  const Trace& trace = run.recording.value();
  std::error_code absent;
  if (choice.empty()) add_other_checks(folder, fs::last_write_time(trace.folder, absent), run);
  if (choice.empty()) run.all_checks = measurements_within(folder, run.reading_notes);
  std::vector<fs::path> paths{folder};
  for (const fs::path& other : others) {
    if (!is_check_folder({other})) paths.push_back(other);
    add_other_checks(other, fs::file_time_type::min(), run);
  }

  fs::path inner = folder;
  for (const fs::path& part : fs::path(trace.folder).lexically_relative(folder)) {
    inner /= part;
    if (!holds_measurements(inner) && !is_check_folder({inner})) continue;
    Measurements measurements = measurements_of({inner});
    if (measured(trace, measurements, choice)) {
      // A sweep's calls do not repeat, so it has no windows.
      if (run.long_run) *run.recording = std::exchange(run.long_run, std::nullopt)->job->read_latest();
      add_folder({inner}, std::move(measurements), run);
    }
    Note left_out{NoteCode::files_left_out};
    std::ranges::copy(std::span(paths).subspan(1), std::back_inserter(left_out.names));
    for (const fs::path& file : fs::directory_iterator(folder, absent)) {
      if (is_file(file) && !file.filename().string().starts_with('.')) left_out.names.push_back(file);
    }
    if (!left_out.names.empty()) run.reading_notes.push_back(left_out);
    run.lacks_a_path = paths.size() > 1;
    return run;
  }
  if (const fs::path outer = fs::weakly_canonical(folder / "..", absent); is_check_folder({outer}))
    run.reading_notes.push_back({NoteCode::part_of_check, outer});

  run.lacks_a_path = !add_files_beside(paths, run) && paths.size() > 1;
  return run;
}

bool add_files_beside(const std::vector<fs::path>& paths, Run& run) {
  try {
    return add_files_of_the_job(import_files(paths, {.beside_recording = true}), run.recording.value(), run);
  } catch (const Error& error) {
    run.reading_notes.push_back({NoteCode::files_unreadable, error.what()});
    return false;
  }
}

void add_other_checks(const fs::path& path, fs::file_time_type since, Run& run) {
  std::error_code absent;
  for (const fs::path& root : folders_within(path)) {
    const RunFolder folder{root};
    const bool is_read =
        run.recording && (fs::equivalent(run.recording->folder, folder.recording(), absent) ||
                          fs::equivalent(run.recording->folder, root, absent));
    if (is_check_folder(folder) && !is_read && fs::last_write_time(folder.verdict(), absent) >= since)
      run.other_checks.insert(root);
  }
}

}  // namespace collsight
