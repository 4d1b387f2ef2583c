#include "cli/source.hpp"

#include <unistd.h>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/output_file.hpp"
#include "base/text.hpp"
#include "model/measurements_file.hpp"
#include "output/text/import_notes.hpp"
#include "trace/recording.hpp"

namespace collsight::cli {
namespace {

bool is_recording_folder(const std::string& path) {
  std::error_code absent;
  return path != "-" && std::filesystem::is_directory(path, absent) && holds_recording(path);
}

}  // namespace

Option declare_collective(Options& options, std::optional<Collective>& target, const std::string& help) {
  const auto choose = [&target](const std::string& text) {
    target = from_name<Collective>(text);
    if (!target)
      throw Error("unknown collective \"{}\"; expected a name such as all_reduce or all_gather",
                  printable(text));
  };
  return options.parsed("--op", choose, help).value_name("NAME");
}

void declare_import_choices(Options& options, ImportChoices& choices) {
  declare_collective(options, choices.collective, "The collective of a benchmark log that does not name it");
  options.number("--ranks", choices.ranks, "The ranks of a benchmark log that does not list them")
      .between(1, 1 << 20);
}

Source::Source(const std::filesystem::path& path, std::string run)
    : paths_{path.string()}, choices_{.run = std::move(run)} {}

Source::Source(std::vector<std::string> paths, ImportChoices choices)
    : paths_(std::move(paths)), choices_(std::move(choices)) {}

void Source::declare(Options& options) {
  declare_paths(options);
  declare_import_choices(options, choices_);
}

Option Source::declare_paths(Options& options) {
  options
      .list("PATH", paths_,
            "A recording, measurements or a run folder; or other tools' logs, traces and dumps, as files, "
            "folders, archives or - for stdin")
      .value_name("")
      .required();
  return options
      .text("--run", choices_.run,
            "Which run: a job id, or a number that counts back from the newest, which is 1")
      .value_name("RUN");
}

std::string Source::name() const { return paths_.front() == "-" ? "standard input" : paths_.front(); }

const std::vector<OpenedPath>& Source::opened() const {
  if (opened_.empty()) opened_ = std::vector<OpenedPath>(paths_.begin(), paths_.end());
  return opened_;
}

bool Source::is_imported() const {
  if (imported_) return *imported_;
  for (const OpenedPath& each : opened()) {
    const std::string path = each.path();
    if (path != "-" && ::access(path.c_str(), R_OK) != 0)
      throw Error("{}: cannot read: {}", path, last_system_error());
    if (paths_.size() > 1 && is_recording_folder(path) && !holds_measurements(path))
      throw Error("{}: is a recording; give it alone, or copy the recordings into one folder",
                  as_given(path));
  }
  imported_ =
      paths_.size() > 1 || path() == "-" || !(holds_measurements(path()) || is_recording_folder(path()));
  return *imported_;
}

const Evidence& Source::evidence() const {
  if (evidence_) return *evidence_;
  std::vector<std::filesystem::path> paths;
  for (const OpenedPath& each : opened()) {
    std::filesystem::path& path = paths.emplace_back(each.path());
    if (std::error_code absent; is_directory(path, absent) && holds_measurements(path))
      path /= kMeasurementsName;
  }
  evidence_ = std::make_shared<Evidence>(is_imported() ? import_files(paths, choices_) : Evidence());
  return *evidence_;
}

const std::vector<std::string>& Source::notes() const {
  if (notes_.empty()) notes_ = note_texts(evidence().notes);
  return notes_;
}

void Source::print_notes() const {
  for (const std::string& note : notes()) fmt::print(stderr, "collsight: {}\n", printable(note));
}

void Source::require_data() const {
  if (evidence().runs.empty() && !choices_.run.empty() && !has_trace())
    throw Error("{}: holds no recording for --run to choose from; leave --run out", name());
}

void Source::refuse_to_replace(const std::filesystem::path& output) const {
  for (const std::filesystem::path path : paths_) {
    std::error_code absent;
    require_not_input({&output, 1}, is_directory(path, absent) ? path / kMeasurementsName : path);
  }
}

bool Source::has_trace() const {
  return is_imported() ? evidence().trace.has_value() : is_recording_folder(path());
}

bool Source::has_measurements() const {
  return is_imported() ? evidence().measurements.has_value() : holds_measurements(path());
}

Run Source::run() const {
  require_data();
  if (!is_imported())
    return has_measurements() ? read_run_folder(path(), choices_.run)
                              : read_recorded_run(path(), {}, choices_.run);
  Run run{.evidence = evidence()};
  for (const std::string& path : paths_) add_unread_checks(path, std::filesystem::file_time_type::min(), run);
  return run;
}

Trace Source::trace() const {
  if (has_trace() && !is_imported()) {
    Trace trace = read_recording(path(), choices_.run);
    for (std::string& warning : trace.warnings) warning = as_given(warning);
    return trace;
  }
  if (const std::optional<Trace>& trace = evidence().trace) return *trace;
  if (has_measurements()) throw Error("{}: holds measurements, but no recording", name());
  throw Error("{}: holds no times of collectives; collsight why says what it does show", name());
}

Measurements Source::measurements() const {
  if (has_measurements() && !is_imported()) return read_measurements(path());
  if (const std::optional<ImportNote>& question = evidence().question) {
    const std::string sentence = note_text(*question);
    throw Error("{}", sentence.substr(0, sentence.size() - 1));
  }
  if (const std::optional<Measurements>& measurements = evidence().measurements) return *measurements;
  if (has_trace())
    throw Error("{}: holds a {}, but no measurements", name(), is_imported() ? "trace" : "recording");
  throw Error("{}: holds no times of collectives; collsight why says what it does show", name());
}

}  // namespace collsight::cli
