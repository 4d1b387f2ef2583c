#include "workflows/check/conclusion.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "trace/recording.hpp"
#include "workflows/bench/choices.hpp"
#include "workflows/check/failure.hpp"
#include "workflows/check/pairwise.hpp"

namespace collsight::check {
namespace {

using launch::BackendKind;

/// In the diagnosis's note on ranks that stood still too briefly to be sure.
constexpr std::string_view kDoubtOfHang = "a hang is called after";
/// In the warning that the probe writes in every process, of which a sweep's all-to-all is the known cause.
constexpr std::string_view kWrongKernelTimes = "wrong kernel times";

bool erase_mentions(std::vector<std::string>& texts, std::string_view words) {
  return std::erase_if(
             texts, [words](const std::string& text) { return text.find(words) != std::string::npos; }) > 0;
}

std::string why_nothing_was_recorded(const CheckResult& run) {
  if (run.placement.backend == BackendKind::nccl && !launch::installed(launch::kNcclProbe)) {
    return fmt::format("{} is not installed", launch::kNcclProbe);
  }
  return fmt::format("{}see the logs in {}",
                     run.placement.backend == BackendKind::nccl ? "the probe needs NCCL 2.23 or newer; " : "",
                     run.folder.ranks().string());
}

void diagnose_recording(CheckResult& run) {
  run.diagnosis.ranks = run.placement.ranks;
  try {
    if (!holds_recording(run.folder.recording())) throw Error("{}", why_nothing_was_recorded(run));
    run.trace = read_recording(run.folder.recording());
  } catch (const Error& error) {
    run.diagnosis.notes.push_back(
        fmt::format("The ranks were not compared, for want of a recording: {}.", error.what()));
    return;
  }
  measure::add_choices(run.measurements, *run.trace);
  const bool lost_times = erase_mentions(run.trace->warnings, kWrongKernelTimes);
  run.diagnosis = diagnose(*run.trace);
  if (lost_times) {
    run.diagnosis.notes.emplace_back(
        "Lateness in all-to-all was not judged: this NCCL misreports its kernels' times.");
  }
}

/// `check` killed the ranks itself, and the recording cannot tell that from a death or a hang of their own.
/// Where the watch could name no rank, the recording's word on a hang stands.
void account_for_failure(CheckResult& run, const std::optional<Finding>& failure) {
  const auto of_the_ending = [](const Finding& finding) {
    return finding.cause == Cause::dead_rank || finding.cause == Cause::hang;
  };
  std::vector<Finding>& findings = run.diagnosis.findings;
  if (run.outcome == JobEnding::stalled && failure && !failure->rank &&
      std::ranges::any_of(
          findings, [](const Finding& finding) { return finding.cause == Cause::hang && finding.rank; })) {
    return;
  }
  std::erase_if(findings, of_the_ending);
  erase_mentions(run.diagnosis.notes, kDoubtOfHang);
  if (findings.empty()) run.diagnosis.verdict = Verdict::undecided;
  if (failure) add_finding(run.diagnosis, *failure);
}

std::optional<std::string> meaning_of_times(const launch::Placement& placement) {
  if (placement.sharing == launch::Sharing::threads) {
    return "The ranks shared one GPU, so these are true times of NCCL's kernels, proxy threads and sockets "
           "over "
           "loopback. They say nothing of NVLink or a network.";
  }
  if (placement.sharing == launch::Sharing::processes) {
    return "The ranks shared a GPU as processes, which the driver runs in turns: the times are its time "
           "slices, "
           "not NCCL's speed. Use --share-gpu threads for timing.";
  }
  if (placement.backend == BackendKind::nccl) return std::nullopt;
  return "These are the times of MPI on CPUs. They say nothing of GPUs or NCCL.";
}

void add_notes(CheckResult& run) {
  std::vector<std::string>& notes = run.diagnosis.notes;
  if (const std::size_t measured = run.measurements.series.size(); measured < run.planned_series) {
    const bool out_of_time = run.outcome == JobEnding::finished && !find_wrong_data(run.measurements);
    notes.push_back(fmt::format("The sweep {} after {} of {} series, which are kept.",
                                run.outcome == JobEnding::interrupted ? "was interrupted"
                                : out_of_time                         ? "reached --time-limit"
                                                                      : "ended",
                                measured, run.planned_series));
  }
  if (const auto meaning = meaning_of_times(run.placement)) notes.push_back(*meaning);
}

}  // namespace

void conclude(CheckResult& run, const std::optional<Finding>& failure, const Thresholds& thresholds) {
  diagnose_recording(run);
  if (run.outcome != JobEnding::finished) account_for_failure(run, failure);
  const std::optional<Finding> wrong = find_wrong_data(run.measurements);
  if (wrong) add_finding(run.diagnosis, *wrong);
  run.pairs = read_pairs(run.folder, run.measurements);
  if (run.pairs) add_pair_findings(*run.pairs, run.diagnosis);
  add_notes(run);
  // A sweep that broke off has a finding of its own, and may not have come to its best sizes.
  if (run.outcome != JobEnding::finished || wrong) return;
  run.speed_judged = thresholds.any();
  if (run.speed_judged) {
    judge_speed(thresholds, run.plan.stages.front(), run.measurements, run.diagnosis);
  } else {
    run.diagnosis.notes.emplace_back("Absolute speed was not judged: give --min-busbw or --baseline.");
  }
}

}  // namespace collsight::check
