#include "import/source.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/files.hpp"
#include "base/output_file.hpp"
#include "import/import.hpp"
#include "trace/recording.hpp"

namespace collsight {
namespace {

namespace fs = std::filesystem;

bool is_recording_folder(const fs::path& path) {
  std::error_code absent;
  return path != "-" && fs::is_directory(path, absent) && holds_recording(path);
}

/// What `read_run_folder` takes.
bool is_measured_run(const fs::path& path) { return holds_measurements(path) || is_check_folder({path}); }

/// Among several paths, a run folder stands for its measurements.
bool is_bare_recording(const fs::path& path) { return is_recording_folder(path) && !is_measured_run(path); }

/// The folder of the check that `path` is a part of, or else `path`.
fs::path whole_of(const fs::path& path) {
  const fs::path part = path.has_filename() ? path : path.parent_path();
  const RunFolder folder{part.has_parent_path() ? part.parent_path() : "."};
  const std::array parts{folder.measurements(), folder.recording(), folder.report(), folder.verdict(),
                         folder.facts(),        folder.pairs(),     folder.ranks()};
  const bool is_part = std::ranges::count(parts, part.filename(), &fs::path::filename) > 0;
  return is_part && is_check_folder(folder) ? folder.root : part;
}

}  // namespace

const std::vector<fs::path>& Source::opened() const {
  if (!opened_.empty()) return opened_;
  std::vector<fs::path> found;
  for (const std::string& path : paths) {
    if (path != "-" && ::access(path.c_str(), R_OK) != 0)
      throw Error("{}: cannot read: {}", path, last_system_error());
    const fs::path& own = unpacked_.emplace_back(path).path();
    const fs::path whole = paths.size() > 1 ? whole_of(own) : own;
    std::error_code absent;
    if (!is_check_folder({whole}) ||
        std::ranges::none_of(found, [&](const fs::path& each) { return equivalent(each, whole, absent); }))
      found.push_back(whole);
  }
  const auto recordings = std::ranges::stable_partition(found, is_bare_recording).begin() - found.begin();
  if (recordings > 1)
    throw Error("{}: is a second recording; give it alone, or copy the recordings into one folder",
                found[1].string());
  imported_ = recordings == 0 && (found.size() > 1 || found[0] == "-" || !is_measured_run(found[0]));
  return opened_ = std::move(found);
}

bool Source::is_imported() const { return !opened().empty() && imported_; }

const Evidence& Source::evidence() const {
  if (evidence_) return *evidence_;
  if (!is_imported()) return evidence_.emplace();
  std::vector<fs::path> files = opened();
  for (fs::path& path : files) {
    if (std::error_code absent; is_directory(path, absent) && holds_measurements(path))
      path /= kMeasurementsName;
  }
  return evidence_.emplace(import_files(files, choices));
}

void Source::require_data() const {
  if ((since || until) && (is_imported() || is_measured_run(opened_.front())))
    throw Error(
        "{}: is no recording of a job, so --since and --until have nothing to choose from; leave them out",
        name());
  if (std::ranges::all_of(evidence().runs, &BenchmarkRun::is_collsights) && !choices.run.empty() &&
      !has_trace())
    throw Error("{}: holds no recording for --run to choose from; leave --run out", name());
}

void Source::refuse_to_replace(const fs::path& output) const {
  for (const fs::path path : paths) {
    std::error_code absent;
    require_not_input({&output, 1}, is_directory(path, absent) ? path / kMeasurementsName : path);
  }
}

bool Source::has_trace() const {
  return is_imported() ? evidence().trace.has_value() : is_recording_folder(opened().front());
}

bool Source::has_measurements() const {
  return is_imported() ? evidence().measurements.has_value() : holds_measurements(opened().front());
}

Run Source::open_recorded_run() const {
  RecordedJob job = open_recording(opened().front(), choices.run);
  const TimeSpan span = span_between(since, until, job.outline());
  return run_of(std::move(job), span);
}

void Source::require_lone_recording() const {
  if (opened().size() > 1)
    throw Error("{}: is a recording, which only why and report join with other files; give it alone",
                opened_.front().string());
}

Run Source::recorded_run() const {
  if (!has_trace() || is_imported()) return {.recording = trace()};
  require_lone_recording();
  return open_recorded_run();
}

Run Source::take_run() {
  require_data();
  if (!is_imported()) {
    return is_measured_run(opened_.front())
               ? read_run_folder(opened_.front(), choices.run)
               : read_recorded_run(opened_.front(), std::span(opened_).subspan(1), choices.run,
                                   open_recorded_run());
  }
  Run run{.evidence = std::exchange(evidence_, std::nullopt).value()};
  for (const fs::path& path : opened_) add_other_checks(path, fs::file_time_type::min(), run);
  return run;
}

Trace Source::trace() const {
  if (has_trace() && !is_imported()) {
    require_lone_recording();
    return read_recording(opened_.front(), choices.run);
  }
  if (const std::optional<Trace>& trace = evidence().trace) return *trace;
  if (has_measurements()) throw Error("{}: holds measurements, but no recording", name());
  throw Error("{}: holds no times of collectives; collsight why says what it does show", name());
}

Measurements Source::measurements() const {
  if (has_measurements() && !is_imported()) return read_measurements(opened_.front());
  if (const std::optional<ImportNote>& question = evidence().question) throw OpenQuestion(*question);
  if (const std::optional<Measurements>& measurements = evidence().measurements) return *measurements;
  if (has_trace())
    throw Error("{}: holds a {}, but no measurements", name(), is_imported() ? "trace" : "recording");
  throw Error("{}: holds no times of collectives; collsight why says what it does show", name());
}

Evidence Source::measured_runs() const {
  if (!is_imported()) return own_evidence(measurements(), opened_.front());
  return {.measurements = measurements(), .runs = evidence().runs};
}

}  // namespace collsight
