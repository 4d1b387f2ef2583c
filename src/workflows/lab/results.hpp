// What a study's runs add up to: its tables, the verdicts of its checks, and each effect with its interval.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "base/stats/ratio.hpp"
#include "workflows/lab/run.hpp"

namespace collsight::lab {

/// From best to worst.
enum class Status : std::uint8_t {
  pass,        ///< It held in every run that it is for.
  not_run,     ///< None of those has ended well.
  incomplete,  ///< It held in those that have.
  fail,
};
std::string_view name(Status status);

struct AcceptanceResult {
  std::string name;
  std::vector<std::string> demands;
  std::size_t planned = 0;  ///< In runs, as are the next two.
  std::size_t judged = 0;
  std::size_t breaches = 0;
  std::string first_breach;

  [[nodiscard]] Status status() const;
};

/// One case's response, and how it compares with that of the part's first case.
struct Effect {
  std::string name;
  std::optional<Bytes> size;  ///< In a sweep, each size is compared apart.
  std::vector<double> samples;
  double median = 0;
  bool is_baseline = false;
  std::optional<Ratio> ratio;  ///< None if the baseline has no samples, or either has one of 0 or less.
};

struct PartResults {
  const StudyPart* part = nullptr;
  std::vector<StudyTable> tables;
  std::vector<Effect> effects;
};

struct FailedRun {
  std::string label;
  std::string cause;
  std::filesystem::path folder;  ///< Under the study's.
};

/// They refer to the study.
struct Results {
  const Study* study = nullptr;
  std::filesystem::path folder;
  Row facts;  ///< Of the machine and the settings.
  std::size_t planned = 0;
  std::size_t completed = 0;
  Nanos took{};
  std::vector<FailedRun> failures;
  std::vector<AcceptanceResult> checks;
  std::vector<PartResults> parts;

  /// Whether every run has ended well and every check has passed.
  [[nodiscard]] bool accepted() const;
  /// Whether a run or a check has failed.
  [[nodiscard]] bool failed() const;
};

/// From what the folder holds, however far the runs have come.
Results collect_results(const Study& study, const std::filesystem::path& folder, Row facts);

/// The lines of manifest.txt: the protocol's keys first, with the parts' rows and the checks among them, and
/// then collsight's own.
std::vector<std::pair<std::string, std::string>> manifest_of(const Results& results);

/// Whether it is one that every study may have, and so no name for a check.
bool is_manifest_key(std::string_view key);

}  // namespace collsight::lab
