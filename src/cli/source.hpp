// The PATH that a command reads: a recording, a measurements file, or a run folder with both.
#pragma once

#include <filesystem>
#include <string>

#include "cli/command.hpp"
#include "model/measurements.hpp"
#include "trace/trace.hpp"

namespace collsight::cli {

class Source {
 public:
  /// Adds the argument PATH and the option --run.
  void declare(Options& options);

  /// It is an error if the path holds neither kind, or if --run has no recording to choose from.
  void require_data() const;

  /// It is an error if `output` is the file of measurements.
  void refuse_to_replace(const std::filesystem::path& output) const;

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] bool chooses_run() const { return !run_.empty(); }
  [[nodiscard]] bool has_trace() const;
  [[nodiscard]] bool has_measurements() const;

  /// Each is an error if the path has none.
  [[nodiscard]] Trace trace() const;
  [[nodiscard]] Measurements measurements() const;

 private:
  std::filesystem::path path_;
  std::string run_;
};

}  // namespace collsight::cli
