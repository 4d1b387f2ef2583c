// Judges a run once, by all the evidence that it has.
#include <algorithm>
#include <utility>

#include "analysis/diagnose/hang/hang.hpp"
#include "analysis/diagnose/parts.hpp"
#include "analysis/diagnose/setup/setup.hpp"
#include "analysis/diagnose/slow/slow.hpp"
#include "analysis/diagnose/speed/speed.hpp"
#include "analysis/diagnose/stacks/stacks.hpp"

namespace collsight {
namespace {

// Each `judge` adds its findings and notes, and gives true if it could rule its faults out.

/// The causes that the ranks' own work shows, each with what it cost.
void judge_work(const JobModel& model, const ExcessWork& excess, const DiagnosisOptions& options,
                Diagnosis& diagnosis) {
  const bool network_is_named = !diagnosis.findings.empty();
  // Time slices make a healthy iteration wander by twice the least lag.
  std::vector<SlowSpell> spells = find_slow_spells(model, 2 * excess.least_lag);
  IterationRange settled;
  if (model.loop)
    settled = {model.loop->first_steady, spells.empty() ? model.loop->count() : spells.front().during.first};
  const std::vector<Finding> late = find_late_ranks(model, excess, spells);
  Unevenness uneven = find_unevenness(model, excess.least_lag, late, settled, spells);
  std::ranges::copy(late, std::back_inserter(uneven.findings));
  // The first of a profile's steps is taken to begin a little before the profile does.
  for (Finding& finding : uneven.findings) finding.since = std::max(finding.since.value_or(Nanos{}), Nanos{});
  diagnosis.add(join_late_ranks(model.trace, std::move(uneven.findings)));
  diagnosis.add(find_slowdown(model, spells, network_is_named));
  diagnosis.savings = uneven.savings;
  if (const auto saving =
          options.table != nullptr ? saving_at_table_speed(model, *options.table) : std::nullopt)
    diagnosis.savings.push_back(*saving);
  std::erase_if(diagnosis.savings,
                [&](const Saving& each) { return share(each.time, diagnosis.steady_time) < kLeastRunShare; });
}

/// Where a job stopped, the time that it stood counts too. Beside that, a little lateness only distracts.
void drop_trifles_of_stopped_job(Diagnosis& diagnosis) {
  if (diagnosis.findings.empty() || diagnosis.findings.front().cause > Cause::hang) return;
  const Finding& worst = diagnosis.findings.front();
  const Nanos stopped = worst.cause == Cause::hang ? worst.since.value_or(Nanos::max()) : Nanos::max();
  std::erase_if(diagnosis.findings, [&](const Finding& each) {
    // Calls that an abort ends look as if they had been very slow, while their threads spun.
    if (each.cause == Cause::starved_proxy) return each.since >= stopped;
    return each.cause >= Cause::late_rank && each.cause <= Cause::slowdown &&
           share(each.lost.value_or(Nanos{}), diagnosis.duration) < kLeastRunShare;
  });
}

bool judge_other_tools(const Run& run, Diagnosis& diagnosis) {
  const Evidence& evidence = run.evidence;
  bool decided = evidence.unread == 0;
  if (!evidence.dumps.empty() && !dumps_fit_logs(evidence)) {
    diagnosis.note({NoteCode::stale_dumps});
    decided = false;
  } else if (!evidence.dumps.empty()) {
    diagnosis.add(find_differing_settings(evidence.dumped_calls));
    decided &= judge_dumps(evidence, diagnosis);
  }
  // A check judges its own results.
  const bool of_checks = std::ranges::all_of(evidence.runs, &BenchmarkRun::is_collsights) &&
                         evidence.runs.size() == run.other_checks.size();
  return judge_runs_and_logs(evidence, !of_checks, diagnosis) && decided;
}

bool judge_other_checks(const Run& run, const DiagnosisOptions& options, Diagnosis& diagnosis) {
  // Among other measurements, theirs have been searched for wrong data already.
  const bool has_wrong_data =
      diagnosis.imported && std::ranges::count(diagnosis.findings, Cause::wrong_data, &Finding::cause) > 0;
  bool decided = true;
  for (const std::filesystem::path& folder : run.other_checks) {
    Diagnosis own = diagnose(read_run_folder(folder), options);
    decided &= own.verdict != Verdict::undecided;
    if (own.verdict == Verdict::undecided) diagnosis.note({NoteCode::check_undecided, folder});
    for (const Note& note : own.notes) {
      const auto is_same = [&](const Note& each) {
        return each.code == note.code && each.subject == note.subject;
      };
      if (!run.is_check() && std::ranges::none_of(diagnosis.notes, is_same)) diagnosis.note(note);
    }
    for (Finding& finding : own.findings) {
      finding.check = folder;
      // So has their speed, beside that of the other hosts.
      if (diagnosis.imported && std::holds_alternative<ExpectedSpeed>(finding.detail)) continue;
      if (finding.cause != Cause::wrong_data || !has_wrong_data) diagnosis.add(std::move(finding));
    }
  }
  return decided;
}

Verdict healthy_if(bool decided) { return decided ? Verdict::healthy : Verdict::undecided; }

}  // namespace

void describe_run(const Trace& trace, Diagnosis& diagnosis) {
  diagnosis.level = trace.level;
  diagnosis.ranks = trace.world;
  diagnosis.missing_ranks = trace.missing_ranks();
  diagnosis.dropped = trace.dropped;
  diagnosis.duration = trace.end();
  diagnosis.began_unix_ns = trace.began_unix_ns;
  diagnosis.clocks = trace.clocks;
}

// A profile has only what finished within its window, so it shows no hang or mismatch.
bool judge_trace(const Trace& trace, bool is_a_job, const DiagnosisOptions& options, Diagnosis& diagnosis,
                 const WindowEdges& edges) {
  describe_run(trace, diagnosis);
  const Matches matches(trace);
  const JobModel model(trace, matches, is_a_job);
  const ExcessWork excess = find_excess_work(model);
  diagnosis.steady_time = model.run_time();
  const LinkUse links = measure_links(trace, matches);
  const std::vector<Finding> starved = find_starved_proxies(trace, matches);
  diagnosis.add(starved);
  diagnosis.add(find_slow_links(trace, matches, links, starved));
  const bool moves_well = diagnosis.findings.empty();
  if (options.table != nullptr) {
    diagnosis.add(find_poor_algorithms(matches, *options.table, moves_well));
    if (!table_applies(matches, *options.table)) diagnosis.note({NoteCode::table_unfit});
  }
  judge_work(model, excess, options, diagnosis);
  bool decided = diagnosis.missing_ranks.empty();
  if (!diagnosis.imported) diagnosis.add(find_mismatches(trace, matches));
  if (!diagnosis.imported && !edges.cut_off) {
    Assessment hangs = find_hangs(model, options.hang_after);
    date_hangs(hangs.findings, trace);
    add_hangs(std::move(hangs.findings), diagnosis);
    std::ranges::copy(hangs.notes, std::back_inserter(diagnosis.notes));
    decided &= hangs.notes.empty();
    drop_trifles_of_stopped_job(diagnosis);
  }
  diagnosis.add(find_transport_fallback(trace));
  diagnosis.add(find_differing_settings(trace));

  add_stacks(model, excess, diagnosis);
  add_overview(model, edges.counted_from, diagnosis);
  diagnosis.links = summarise_links(links);
  decided &= note_limits(model, excess, diagnosis);
  if (is_a_job && !model.loop && decided) {
    diagnosis.note({NoteCode::no_loop});
    decided = model.layout.stages == 1;
  }
  // A profile of some of the ranks cannot tell a slow collective from a wait for the others.
  const bool sees_all = !diagnosis.imported || diagnosis.missing_ranks.empty();
  const bool has_no_cause = !model.loop && links.samples.empty() && moves_well && sees_all;
  if (const std::optional<Note> slowed = has_no_cause ? find_unexplained_slowdown(matches) : std::nullopt) {
    diagnosis.note(*slowed);
    decided = false;
  }
  note_gaps(trace, diagnosis);
  return decided;
}

Diagnosis diagnose(const Trace& recording, const DiagnosisOptions& options) {
  Diagnosis diagnosis;
  const bool decided = judge_trace(recording, true, options, diagnosis);
  diagnosis.verdict = diagnosis.findings.empty() ? healthy_if(decided) : Verdict::findings;
  return diagnosis;
}

Diagnosis diagnose(const Run& run, const DiagnosisOptions& options) {
  const Evidence& evidence = run.evidence;
  Diagnosis diagnosis{.imported = !run.recording && !run.is_check(), .import_notes = evidence.notes};
  if (evidence.question) diagnosis.import_notes.push_back(*evidence.question);
  DiagnosisOptions settled = options;
  // The supervisor has decided that this was a hang. A rank's last call may have come late in that time.
  if (run.facts && run.facts->supervision.outcome == JobEnding::stalled)
    settled.hang_after = run.facts->supervision.still / 2;

  const Trace* timeline = run.timeline();
  Trace last_window;
  Verdict verdict = healthy_if(
      run.long_run ? judge_long_run(*run.long_run, settled, diagnosis, last_window)
                   : timeline != nullptr && judge_trace(*timeline, !run.is_check(), settled, diagnosis));
  if (run.is_check()) {
    verdict = judge_check(run, verdict, diagnosis);
  } else if (run.recording) {
    // Those say how the job ended.
    if (!run.long_run || run.long_run->span.until == Nanos::max())
      join_dumps_and_logs(run.long_run ? last_window : *run.recording, evidence, diagnosis);
    if (evidence.measurements) {
      judge_benchmarks(evidence, {}, diagnosis);
      if (!judge_against_hardware(evidence, {}, diagnosis)) verdict = Verdict::undecided;
    }
  } else {
    verdict =
        healthy_if(judge_other_tools(run, diagnosis) && (timeline == nullptr || verdict == Verdict::healthy));
  }
  if (!run.is_check()) add_contents(evidence, diagnosis);
  if (!judge_pairwise_pass(run, diagnosis)) verdict = Verdict::undecided;
  if (!run.all_checks.runs.empty() && !add_host_findings(judge_hosts(run.all_checks), diagnosis))
    verdict = Verdict::undecided;

  if (!judge_other_checks(run, options, diagnosis) || run.lacks_a_path) verdict = Verdict::undecided;
  std::ranges::copy(run.reading_notes, std::back_inserter(diagnosis.notes));
  diagnosis.verdict = diagnosis.findings.empty() ? verdict : Verdict::findings;
  return diagnosis;
}

}  // namespace collsight
