#include "import/run.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "import/import.hpp"
#include "trace/recording.hpp"

namespace collsight {
namespace {

namespace fs = std::filesystem;

bool is_file(const fs::path& path) {
  std::error_code absent;
  return fs::is_regular_file(path, absent);
}

bool is_check_folder(const RunFolder& folder) {
  return (is_file(folder.facts()) || is_file(folder.verdict())) && holds_measurements(folder.root);
}

/// NCCL's log has only the first part of a host's name.
bool is_process(const Rank& rank, std::string_view host, int pid) {
  return rank.pid == pid && rank.host.substr(0, rank.host.find('.')) == host.substr(0, host.find('.'));
}

bool has_process(const Trace& trace, std::string_view host, int pid) {
  return std::ranges::any_of(trace.ranks, [&](const Rank& rank) { return is_process(rank, host, pid); });
}

std::optional<int> sole_rank_of(const Trace& trace, const LoggedProcess& process) {
  const auto is_its = [&process](const Rank& rank) { return is_process(rank, process.host, process.pid); };
  if (std::ranges::count_if(trace.ranks, is_its) != 1) return std::nullopt;
  return std::ranges::find_if(trace.ranks, is_its)->rank;
}

void add_folder(const RunFolder& folder, Measurements measurements, Run& run) {
  run.evidence = {.measurements = std::move(measurements), .formats = {{"collsight", 1}}, .files = 1};
  if (is_file(folder.facts())) run.facts = read_check_facts(folder);
  if (is_file(folder.verdict()) && !(run.facts && run.recording)) run.stored = read_stored_verdict(folder);
  // Its ranks are gone, however recently they wrote.
  if (run.is_check() && run.recording) run.recording->running = false;
  try {
    if (is_file(folder.pairs())) run.pairs = bench::read_pair_times(folder.pairs());
  } catch (const Error& error) {
    run.reading.note({NoteCode::pairs_unreadable, error.what()});
  }
}

/// A folder can hold the recordings of other jobs too. Without the ranks' places, the newest is its own.
bool measured(const Trace& trace, const Measurements& measurements, const std::string& choice) {
  return choice.empty() || std::ranges::any_of(measurements.locations, [&trace](const RankLocation& rank) {
           return has_process(trace, rank.host, rank.pid);
         });
}

/// Keeps the dumps and log lines of the recorded job. Those of an earlier job could accuse its ranks.
void add_files_of_the_job(Evidence all, const Trace& trace, Run& run) {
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
  // A log at NCCL_DEBUG=WARN names no rank, but the recording knows each process's.
  for (LoggedProcess& process : all.log.processes) {
    if (!process.rank) process.rank = sole_rank_of(trace, process);
  }
  const bool log_fits = !all.log.processes.empty();
  if (log_fits) run.evidence.log = std::move(all.log);

  Note joined{NoteCode::files_joined};
  Note left_out{NoteCode::files_left_out};
  for (const auto& [format, files] : all.formats) {
    const bool fits = format == kFlightFormat ? dumps_fit : format == kDebugLogFormat && log_fits;
    (fits ? joined : left_out).names.push_back(format);
  }
  for (const Note& note : {joined, left_out}) {
    if (!note.names.empty()) run.reading.note(note);
  }
}

}  // namespace

Run read_run_folder(const fs::path& path, const std::string& choice) {
  const RunFolder folder{path};
  Measurements measurements = read_measurements(path);
  Run run;
  try {
    if (!is_file(path) && holds_recording(path)) run.recording = read_recording(path, choice);
  } catch (const Error& error) {
    if (!choice.empty() || !is_check_folder(folder)) throw;
    run.reading.note({NoteCode::recording_unreadable, error.what()});
  }
  if (!run.recording || measured(*run.recording, measurements, choice))
    add_folder(folder, std::move(measurements), run);
  return run;
}

Run read_recorded_run(const fs::path& folder, std::span<const fs::path> others, const std::string& choice) {
  Run run;
  const Trace& trace = run.recording.emplace(read_recording(folder, choice));
  std::error_code absent;
  if (choice.empty()) add_unread_checks(folder, fs::last_write_time(trace.folder, absent), run);

  fs::path inner = folder;
  for (const fs::path& part : fs::path(trace.folder).lexically_relative(folder)) {
    inner /= part;
    if (!holds_measurements(inner)) continue;
    Measurements measurements = read_measurements(inner);
    if (measured(trace, measurements, choice)) add_folder({inner}, std::move(measurements), run);
    return run;
  }
  if (const fs::path outer = fs::weakly_canonical(folder / "..", absent); is_check_folder({outer}))
    run.reading.note({NoteCode::part_of_check, outer});

  std::vector<fs::path> paths{folder};
  paths.insert(paths.end(), others.begin(), others.end());
  try {
    add_files_of_the_job(import_files(paths, {.beside_recording = true}), trace, run);
  } catch (const Error& error) {
    run.reading.note({NoteCode::files_unreadable, error.what()});
  }
  return run;
}

void add_unread_checks(const fs::path& path, fs::file_time_type since, Run& run) {
  const auto add = [&](const RunFolder& folder) {
    std::error_code absent;
    const bool is_read = run.recording && holds_recording(folder.root);
    if (!is_file(folder.verdict()) || !is_check_folder(folder) || is_read ||
        fs::last_write_time(folder.verdict(), absent) < since)
      return;
    for (Finding& finding : read_stored_verdict(folder).assessment.findings) {
      std::get<StoredWords>(finding.detail).folder = folder.root;
      run.reading.findings.push_back(std::move(finding));
    }
  };
  add({path});
  std::error_code unreadable;
  for (fs::recursive_directory_iterator
           entry(path, fs::directory_options::skip_permission_denied, unreadable),
       end;
       !unreadable && entry != end; entry.increment(unreadable)) {
    if (entry->path().filename() == kMeasurementsName && entry.depth() > 0)
      add({entry->path().parent_path()});
  }
}

}  // namespace collsight
