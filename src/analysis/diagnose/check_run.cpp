// What a run of `check` knows beyond its recording: how its ranks ended, whether their data was right, and
// the speed of its sweep and of each link.
#include <algorithm>

#include "analysis/diagnose/hang/hang.hpp"
#include "analysis/diagnose/parts.hpp"
#include "analysis/diagnose/speed/speed.hpp"

namespace collsight {
namespace {

bool is_of_the_ending(const Finding& finding) {
  return finding.cause == Cause::dead_rank || finding.cause == Cause::hang;
}

void erase_notes(Diagnosis& diagnosis, NoteCode code) {
  std::erase_if(diagnosis.notes, [code](const Note& note) { return note.code == code; });
}

/// `check` killed the ranks itself, and the recording cannot tell that from a death or a hang of their own.
/// Where the supervisor could name no rank, the recording's word on a hang stands.
void judge_ending(const Supervision& seen, Diagnosis& diagnosis) {
  if (seen.outcome == JobEnding::finished) return;
  const std::optional<Finding> failure = find_failed_rank(seen);
  const auto names_a_rank = [](const Finding& finding) {
    return finding.cause == Cause::hang && finding.rank();
  };
  if (seen.outcome == JobEnding::stalled && failure && !failure->rank() &&
      std::ranges::any_of(diagnosis.findings, names_a_rank))
    return;
  std::erase_if(diagnosis.findings, is_of_the_ending);
  erase_notes(diagnosis, NoteCode::standstill);
  erase_notes(diagnosis, NoteCode::untimed_silence);
  if (failure) diagnosis.add(*failure);
}

/// False if its speed is in doubt.
bool judge_sweep(const CheckFacts& facts, const Evidence& evidence, bool wrong_data, Diagnosis& diagnosis) {
  const Measurements& measurements = evidence.measurements.value();
  const JobEnding ending = facts.supervision.outcome;
  const bool whole = ending == JobEnding::finished && !wrong_data;
  // The sweep's all-to-all is the known cause of this warning, which the probe writes in every process.
  for (Note& note : diagnosis.notes) {
    if (note.code == NoteCode::wrong_kernel_times) note = {NoteCode::all_to_all_untimed};
  }
  if (measurements.series.size() < facts.planned_series) {
    diagnosis.note({.code = ending == JobEnding::interrupted ? NoteCode::sweep_interrupted
                            : whole                          ? NoteCode::sweep_out_of_time
                                                             : NoteCode::sweep_ended,
                    .count = measurements.series.size(),
                    .total = facts.planned_series});
  }
  if (const std::string sharing = measurements.setting("share_gpu"); !sharing.empty()) {
    diagnosis.note({sharing == "threads"  ? NoteCode::times_of_threads
                    : sharing == "direct" ? NoteCode::times_of_direct_path
                                          : NoteCode::times_of_time_slices});
  } else if (measurements.setting("backend") == "mpi") {
    diagnosis.note({NoteCode::times_of_mpi});
  }
  // A sweep that broke off has a finding of its own, and may not have come to its best sizes.
  if (!whole) return true;
  diagnosis.speed_judged = facts.thresholds.any();
  const bool on_own_gpus = std::ranges::all_of(evidence.runs, &BenchmarkRun::has_own_gpus);
  if (facts.thresholds.any() || !on_own_gpus) judge_thresholds(facts.thresholds, measurements, diagnosis);
  // Who gives a threshold knows the hardware, which leaves no doubt.
  return !on_own_gpus || judge_against_hardware(evidence, {}, diagnosis) || facts.thresholds.any();
}

/// Takes from the stored verdict what the folder's other files cannot give again.
void restore(const Run& run, const StoredVerdict& stored, Diagnosis& diagnosis) {
  diagnosis.ranks = stored.ranks;
  if (!run.facts) {
    if (stored.interrupted || std::ranges::any_of(stored.assessment.findings, is_of_the_ending))
      std::erase_if(diagnosis.findings, is_of_the_ending);
    std::erase_if(diagnosis.notes, [](const Note& note) {
      return note.code != NoteCode::table_unfit && note.code != NoteCode::several_runs;
    });
    std::ranges::copy(stored.assessment.notes, std::back_inserter(diagnosis.notes));
  }
  for (const Finding& finding : stored.assessment.findings) {
    const bool from_facts =
        is_of_the_ending(finding) || finding.cause == Cause::too_slow || finding.cause == Cause::wrong_data;
    const bool found_again = std::ranges::any_of(diagnosis.findings, [&finding](const Finding& each) {
      return each.cause == finding.cause && each.rank() == finding.rank();
    });
    // Those of the pairwise pass have no onset.
    const bool from_pairs = finding.cause == Cause::slow_link && !finding.since && run.pairs;
    if (!found_again && !from_pairs && (from_facts || !run.recording)) diagnosis.add(finding);
  }
}

}  // namespace

Verdict judge_check(const Run& run, Verdict recorded, Diagnosis& diagnosis) {
  const Measurements& measurements = run.evidence.measurements.value();
  const std::optional<Finding> wrong = find_wrong_data(measurements);
  if (wrong) diagnosis.add(*wrong);
  Verdict verdict = recorded;
  if (const std::optional<CheckFacts>& facts = run.facts) {
    if (!run.recording) {
      diagnosis.ranks = static_cast<int>(facts->supervision.ranks.size());
      diagnosis.note({NoteCode::no_recording, measurements.setting("backend")});
    }
    judge_ending(facts->supervision, diagnosis);
    const bool decided = judge_sweep(*facts, run.evidence, wrong.has_value(), diagnosis);
    const bool unsure = std::ranges::count(diagnosis.notes, NoteCode::baseline_unsure, &Note::code) > 0;
    if (!decided || unsure || facts->supervision.outcome != JobEnding::finished) verdict = Verdict::undecided;
  }
  if (!run.stored) return verdict;
  restore(run, *run.stored, diagnosis);
  return run.stored->verdict == Verdict::findings ? verdict : run.stored->verdict;
}

bool judge_pairwise_pass(const Run& run, Diagnosis& diagnosis) {
  if (!run.pairs || run.pairs->links.empty()) return true;
  const Measurements& measurements = run.evidence.measurements.value();
  const bool own_gpus =
      measurements.setting("backend") == "nccl" && measurements.setting("share_gpu").empty();
  const PairVerdict& pairs = diagnosis.pairs.emplace(
      judge_pairs(*run.pairs, own_gpus ? kSlowOnOwnGpus : kSlowWhenSharing, measurements));
  std::vector<Finding> own;
  for (const Finding& finding : pairs.findings) {
    const auto known = std::ranges::find_if(diagnosis.findings, [&finding](const Finding& each) {
      const bool slows_links = each.cause == Cause::slow_link || each.cause == Cause::starved_proxy;
      return slows_links && each.rank() && (each.rank() == finding.rank() || each.rank() == finding.peer);
    });
    (known == diagnosis.findings.end() ? own : known->related).push_back(finding);
  }
  diagnosis.add(std::move(own));
  std::ranges::copy(pairs.doubts, std::back_inserter(diagnosis.notes));
  return pairs.doubts.empty();
}

}  // namespace collsight
