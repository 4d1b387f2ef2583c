#include "cli/own_diagnosis.hpp"

#include "check/run_folder.hpp"
#include "diagnose/evidence.hpp"

namespace collsight::cli {

std::optional<std::filesystem::path> verdict_of_check(const Source& source) {
  std::filesystem::path verdict = check::RunFolder{source.path()}.verdict();
  std::error_code absent;
  if (source.chooses_run() || !source.has_measurements() || !is_regular_file(verdict, absent))
    return std::nullopt;
  return verdict;
}

Diagnosis diagnose_own(const Source& source, const Trace* trace, const DiagnosisOptions& options) {
  if (trace == nullptr)
    return diagnose(
        Evidence{.measurements = source.measurements(), .formats = {{"collsight", 1}}, .files = 1}, options);
  Diagnosis diagnosis = diagnose(*trace, options);
  if (source.has_measurements() && !source.chooses_run() && !verdict_of_check(source))
    judge_benchmarks(Evidence{.measurements = source.measurements()}, diagnosis);
  return diagnosis;
}

}  // namespace collsight::cli
