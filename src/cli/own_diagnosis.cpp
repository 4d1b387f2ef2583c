#include "cli/own_diagnosis.hpp"

#include "analysis/diagnose/evidence.hpp"
#include "base/error.hpp"
#include "cli/saved_verdict.hpp"
#include "workflows/check/pairwise.hpp"
#include "workflows/check/run_folder.hpp"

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

void add_what_check_saw(const Source& source, Diagnosis& diagnosis) {
  const std::optional<std::filesystem::path> verdict = verdict_of_check(source);
  if (!verdict) return;
  Diagnosis saved;
  restore_verdict(*verdict, saved);
  // Without a recording, the measurements were judged, and wrong data is known already.
  const bool recorded = source.has_trace();
  for (Finding& finding : saved.findings) {
    if (finding.cause == Cause::dead_rank || finding.cause == Cause::too_slow ||
        (finding.cause == Cause::wrong_data && recorded))
      add_finding(diagnosis, std::move(finding));
  }
  // Judged again, because the verdict's file does not say which hosts to avoid.
  try {
    if (const auto pairs = check::read_pairs({source.path()}, source.measurements()))
      check::add_pair_findings(*pairs, diagnosis);
  } catch (const Error& error) {
    diagnosis.notes.push_back(fmt::format("The pairwise pass was not judged: {}.", error.what()));
  }
}

}  // namespace collsight::cli
