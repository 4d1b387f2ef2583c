// The PATH that a command reads: a recording, a measurements file, a run folder with both, or other tools'
// files.
#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "base/archive.hpp"
#include "cli/command.hpp"
#include "import/import.hpp"
#include "import/run.hpp"

namespace collsight::cli {

/// Adds --op.
Option declare_collective(Options& options, std::optional<Collective>& target, const std::string& help);

/// Adds --op and --ranks, for logs that do not say. A command with options of those names passes them on
/// itself.
void declare_import_choices(Options& options, ImportChoices& choices);

class Source {
 public:
  Source() = default;
  /// A file, a folder, or "-" for standard input. `run` is as for --run.
  explicit Source(const std::filesystem::path& path, std::string run = {});
  Source(std::vector<std::string> paths, ImportChoices choices);

  /// Adds the argument PATH, which may be several, and the options --run, --op and --ranks.
  void declare(Options& options);
  /// The same without --op and --ranks. Gives --run.
  Option declare_paths(Options& options);
  [[nodiscard]] ImportChoices& choices() { return choices_; }

  /// It is an error if the path holds nothing known, or if --run has nothing to choose from.
  void require_data() const;

  /// It is an error if `output` is one of the files given, or a run folder's measurements.
  void refuse_to_replace(const std::filesystem::path& output) const;

  /// The first, if there are several.
  [[nodiscard]] std::filesystem::path given_path() const { return paths_.front(); }
  /// The same, or the folder into which it is unpacked.
  [[nodiscard]] std::filesystem::path path() const { return opened().front().path(); }
  [[nodiscard]] bool several() const { return paths_.size() > 1; }
  /// Whether --run chose among a trace's runs. Among a benchmark's, `measurements` follows it.
  [[nodiscard]] bool chooses_run() const { return !choices_.run.empty() && has_trace(); }
  [[nodiscard]] bool has_trace() const;
  [[nodiscard]] bool has_measurements() const;

  /// Each is an error if the path has none. A benchmark whose collective is not settled is an error too.
  [[nodiscard]] Trace trace() const;
  [[nodiscard]] Measurements measurements() const;

  /// All that the paths hold, joined.
  [[nodiscard]] Run run() const;

  /// False for collsight's own recording, run folder or plain measurements file, which have no notes.
  [[nodiscard]] bool is_imported() const;
  /// All that was imported. The files are read once, at the first use of any function here.
  [[nodiscard]] const Evidence& evidence() const;
  /// What was assumed or left out, as sentences. The first gives the unread rows, if any. Show them to the
  /// user.
  [[nodiscard]] const std::vector<std::string>& notes() const;
  [[nodiscard]] std::uint64_t unread_rows() const { return evidence().unread; }
  /// To stderr.
  void print_notes() const;

 private:
  [[nodiscard]] std::string name() const;
  [[nodiscard]] const std::vector<OpenedPath>& opened() const;

  std::vector<std::string> paths_;
  ImportChoices choices_;
  mutable std::vector<OpenedPath> opened_;
  mutable std::vector<std::string> notes_;
  mutable std::optional<bool> imported_;
  mutable std::shared_ptr<const Evidence> evidence_;
};

}  // namespace collsight::cli
