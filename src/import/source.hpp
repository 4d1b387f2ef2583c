// The PATH that a command reads: a recording, a measurements file, a run folder with both, or other tools'
// files; each also as an archive.
#pragma once

#include "base/archive.hpp"
#include "base/error.hpp"
#include "import/moment.hpp"
#include "import/run.hpp"

namespace collsight {

/// A benchmark's log does not say what the user must. `main` has the question put into words.
struct OpenQuestion : Error {
  explicit OpenQuestion(ImportNote note) : Error("{}", note.place), question(std::move(note)) {}
  ImportNote question;
};

/// The files are read once, at the first use of a function that needs them.
class Source {
 public:
  Source() = default;
  explicit Source(const std::filesystem::path& path, ImportChoices chosen = {})
      : paths{path.string()}, choices(std::move(chosen)) {}

  std::vector<std::string> paths;  ///< Files, folders, archives, or "-" for standard input.
  ImportChoices choices;
  std::optional<Moment> since;  ///< These two are for `take_run` and `recorded_run`.
  std::optional<Moment> until;

  /// It is an error if the paths hold nothing known, or if --run has nothing to choose from.
  void require_data() const;
  /// It is an error if `output` is one of the files given, or a run folder's measurements.
  void refuse_to_replace(const std::filesystem::path& output) const;

  /// Whether --run chose among a trace's runs. Among a benchmark's, `measurements` follows it.
  [[nodiscard]] bool chooses_run() const { return !choices.run.empty() && has_trace(); }
  [[nodiscard]] bool has_trace() const;
  [[nodiscard]] bool has_measurements() const;
  /// False for collsight's own recording, run folder or plain measurements file.
  [[nodiscard]] bool is_imported() const;

  /// Each is an error if the paths have none.
  [[nodiscard]] Trace trace() const;
  [[nodiscard]] Measurements measurements() const;
  /// The measurements with their runs.
  [[nodiscard]] Evidence measured_runs() const;
  /// All that was imported. Show its notes to the user.
  [[nodiscard]] const Evidence& evidence() const;
  /// Only the trace, which may be that of a long run.
  [[nodiscard]] Run recorded_run() const;
  /// All that the paths hold, joined. It takes the evidence away.
  [[nodiscard]] Run take_run();

 private:
  [[nodiscard]] Run open_recorded_run() const;
  void require_lone_recording() const;
  [[nodiscard]] std::string name() const { return paths.front() == "-" ? "standard input" : paths.front(); }
  /// The paths, with archives unpacked, and with a recording first.
  [[nodiscard]] const std::vector<std::filesystem::path>& opened() const;

  mutable std::vector<OpenedPath> unpacked_;
  mutable std::vector<std::filesystem::path> opened_;
  mutable bool imported_ = false;
  mutable std::optional<Evidence> evidence_;
};

}  // namespace collsight
