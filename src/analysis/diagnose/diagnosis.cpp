#include "analysis/diagnose/diagnosis.hpp"

#include <algorithm>

#include "analysis/diagnose/causes.hpp"
#include "analysis/diagnose/coverage.hpp"
#include "analysis/diagnose/hang/hang.hpp"
#include "analysis/diagnose/slow/overview.hpp"

namespace collsight {
namespace {

bool stops_the_job(Cause cause) { return cause < Cause::late_rank; }

bool is_worse(const Finding& a, const Finding& b) {
  if (stops_the_job(a.cause) || stops_the_job(b.cause) || a.lost == b.lost) return a.cause < b.cause;
  return a.lost > b.lost;
}

/// A mismatch is the cause of a hang that follows it on its communicator.
void add_hangs(std::vector<Finding> hangs, Diagnosis& diagnosis) {
  for (Finding& hang : hangs) {
    const auto cause = std::find_if(
        diagnosis.findings.begin(), diagnosis.findings.end(),
        [&hang](const Finding& each) { return each.cause == Cause::mismatch && each.comm == hang.comm; });
    if (cause == diagnosis.findings.end()) {
      add_finding(diagnosis, std::move(hang));
    } else if (!cause->lost) {
      cause->lost = hang.lost;
      cause->evidence.push_back("The job then hung. " + hang.evidence.front());
    }
  }
}

}  // namespace

std::string_view name(Verdict verdict) {
  return verdict == Verdict::healthy ? "healthy" : verdict == Verdict::findings ? "findings" : "undecided";
}

void add_finding(Diagnosis& diagnosis, Finding finding) {
  std::vector<Finding>& all = diagnosis.findings;
  const auto same = std::find_if(all.begin(), all.end(), [&finding](const Finding& each) {
    return finding.rank && each.rank == finding.rank;
  });
  if (same != all.end()) {
    Finding other = std::move(*same);
    all.erase(same);
    if (!is_worse(finding, other)) std::swap(finding, other);
    finding.evidence.push_back("Also: " + other.summary);
  }
  all.insert(std::upper_bound(all.begin(), all.end(), finding, is_worse), std::move(finding));
  diagnosis.verdict = Verdict::findings;
}

Diagnosis diagnose(const Trace& trace, const DiagnosisOptions& options) {
  Diagnosis diagnosis{.level = trace.level,
                      .ranks = trace.world,
                      .missing_ranks = trace.missing_ranks(),
                      .dropped = trace.dropped,
                      .duration = trace.end(),
                      .clocks = trace.clocks};
  const auto add_all = [&diagnosis](std::vector<Finding> findings) {
    for (Finding& finding : findings) add_finding(diagnosis, std::move(finding));
  };
  const Matches matches(trace);
  const Blame blame = assign_blame(trace, matches);
  const LinkUse links = measure_links(trace, matches);
  const std::vector<Finding> starved = find_starved_proxies(trace, matches);
  add_all(starved);
  add_all(find_slow_links(trace, matches, links, starved));
  const bool moves_well = diagnosis.findings.empty();
  if (options.table != nullptr) add_all(find_poor_algorithms(matches, *options.table, moves_well));
  add_all(find_late_ranks(trace, matches, blame));
  if (!options.imported) add_all(find_mismatches(trace, matches));
  Hangs hangs = options.imported ? Hangs() : find_hangs(trace, matches, options.hang_after);
  add_hangs(std::move(hangs.findings), diagnosis);
  add_all(find_transport_fallback(trace));
  add_all(find_differing_settings(trace));

  if (options.table != nullptr && !table_applies(matches, *options.table)) {
    diagnosis.notes.emplace_back(
        "Algorithms were not judged: the table has no row with an algorithm for this job's collectives, "
        "sizes and numbers of ranks.");
  }
  add_overview(trace, matches, diagnosis);
  diagnosis.links = summarise_links(links);
  bool decided = hangs.doubt.empty() && diagnosis.missing_ranks.empty();
  if (!hangs.doubt.empty()) diagnosis.notes.push_back(hangs.doubt);
  decided &= note_limits(trace, matches, blame, !links.samples.empty(), options.imported, diagnosis);
  // A profile of some of the ranks cannot tell a slow collective from a wait for the others.
  const bool sees_all = !options.imported || diagnosis.missing_ranks.empty();
  if (links.samples.empty() && moves_well && sees_all) decided &= !note_slowdown(trace, matches, diagnosis);
  note_gaps(trace, options.imported, diagnosis);
  if (diagnosis.findings.empty()) diagnosis.verdict = decided ? Verdict::healthy : Verdict::undecided;
  return diagnosis;
}

}  // namespace collsight
