#include "analysis/diagnose/evidence.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"

namespace collsight {
namespace {

void add_call_totals(const Trace& trace, Diagnosis& diagnosis) {
  struct Total {
    std::size_t calls = 0;
    Nanos time{};
    std::optional<Bytes> largest;
  };
  std::map<Collective, Total> totals;
  bool unpaired = false;
  for (const Communicator& comm : trace.communicators) {
    for (const Member& member : comm.members) {
      for (const std::vector<Op>* ops : {&member.collectives, &member.messages}) {
        for (const Op& op : *ops) {
          Total& total = totals[op.function];
          ++total.calls;
          total.time += op.timed() ? op.end - op.start : Nanos{};
          total.largest = std::max(total.largest, size_of(op, comm));
          unpaired |= (op.flags & format::kUnnumbered) != 0;
        }
      }
    }
  }
  for (const auto& [function, total] : totals) {
    diagnosis.facts.emplace_back(
        name(function),
        fmt::format("{}{}, {} in all; {}", counted(total.calls, "call"),
                    trace.ranks.size() > 1 ? " over all ranks" : "", show_time(total.time),
                    total.largest ? "the largest is " + show_bytes(*total.largest) : "sizes unknown"));
  }
  if (unpaired && trace.ranks.size() > 1) {
    diagnosis.notes.emplace_back(
        "Some sends and receives could not be paired across ranks, and were not judged. A rank that waited "
        "in one "
        "may be taken for late.");
  }
}

/// One rank's time cannot be split into waiting and moving.
void forget_waits(Diagnosis& diagnosis) {
  diagnosis.budget.reset();
  diagnosis.costliest.clear();
  for (CommunicatorSummary& comm : diagnosis.communicators) comm.budget = {};
  for (RankSummary& rank : diagnosis.by_rank) rank.in_collectives = {};
}

std::string show_formats(const Evidence& evidence) {
  std::vector<std::string> parts;
  parts.reserve(evidence.formats.size());
  for (const auto& [format, files] : evidence.formats) parts.push_back(format);
  return fmt::format("{} ({})", counted(evidence.files, "file"), joined(parts, ", "));
}

}  // namespace

Diagnosis diagnose(const Evidence& evidence, const DiagnosisOptions& options) {
  Diagnosis diagnosis;
  bool decided = evidence.unread == 0;
  std::vector<std::string> judged;
  if (evidence.trace && evidence.trace_format != kFlightFormat) {
    diagnosis = diagnose(*evidence.trace, {.table = options.table, .imported = true});
    decided &= diagnosis.verdict != Verdict::undecided;
    if (evidence.trace->ranks.size() < 2) forget_waits(diagnosis);
    add_call_totals(*evidence.trace, diagnosis);
    judged.push_back(fmt::format("{} on {}", counted(diagnosis.ops, "collective"),
                                 counted(evidence.trace->ranks.size(), "rank")));
  }
  if (!evidence.dumps.empty()) {
    decided &= judge_dumps(evidence, diagnosis);
    judged.push_back("the last calls of " + counted(evidence.dumps.size(), "rank"));
  }
  if (evidence.measurements || !evidence.runs.empty()) {
    decided &= judge_benchmarks(evidence, diagnosis);
    judged.push_back(
        fmt::format("{} series{}", evidence.measurements ? evidence.measurements->series.size() : 0,
                    evidence.runs.size() > 1 ? " of " + counted(evidence.runs.size(), "run") : ""));
  }
  if (evidence.log.lines > 0) {
    const bool survived =
        !evidence.runs.empty() && std::ranges::none_of(evidence.runs, &BenchmarkRun::cut_short);
    // A few stray lines take nothing from what the other files showed.
    const bool cleared = judge_debug_log(evidence.log, survived, diagnosis);
    decided &= cleared || (!judged.empty() && (survived || evidence.log.warnings.empty()));
    judged.push_back(counted(evidence.log.lines, "line") + " of NCCL's log");
  }
  diagnosis.import_notes = evidence.notes;
  if (evidence.question) diagnosis.import_notes.push_back(*evidence.question);
  diagnosis.dropped = evidence.unread;
  diagnosis.origin = {evidence.formats, joined(judged, " and "), show_formats(evidence)};
  if (diagnosis.findings.empty())
    diagnosis.verdict = decided && !judged.empty() ? Verdict::healthy : Verdict::undecided;
  return diagnosis;
}

}  // namespace collsight
