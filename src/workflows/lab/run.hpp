// One replicate of one case, and what came of it.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "model/finding.hpp"
#include "workflows/lab/study.hpp"

namespace collsight::lab {

struct Replicate {
  const StudyPart* part = nullptr;
  const StudyCase* of = nullptr;
  int replicate = 1;

  [[nodiscard]] const Setup& setup() const { return of->setup; }
  /// "delay 100, replicate 2".
  [[nodiscard]] std::string label() const;
  /// Under the study's folder: "raw/delay/100_r2".
  [[nodiscard]] std::filesystem::path folder() const;
};

/// The study's runs, in their order: all, or `only` those of the parts that it lists with commas between.
/// They refer to the study.
std::vector<Replicate> schedule(const Study& study, std::string_view only = {});

struct RunResult {
  std::string failure;  ///< Empty if it ended well.
  Nanos took{};
  std::vector<Row> measurements;  ///< Each with all that is known of the run.
  std::vector<Row> threads;
  std::optional<Finding> worst;  ///< In its recording. It is stored as words, in the rows.
};

/// Adds to each row the fields that say which run it is from, and how it was set up.
void label_rows(RunResult& result, const Replicate& run);

void save_result(const std::filesystem::path& run_folder, const RunResult& result);
/// Empty if the run has not ended.
std::optional<RunResult> load_result(const std::filesystem::path& run_folder);

std::vector<std::filesystem::path> logs_in(const std::filesystem::path& run_folder);
/// The first line that has `text`.
std::optional<std::string> find_in_logs(const std::filesystem::path& run_folder, std::string_view text);

}  // namespace collsight::lab
