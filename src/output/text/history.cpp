#include "output/text/history.hpp"

#include "output/text/findings.hpp"
#include "output/text/phrases.hpp"

namespace collsight {
namespace {

std::string show_span(const TimeSpan& span) {
  return fmt::format("from {} to {}", span.from > Nanos{} ? show_time(span.from) : "the start",
                     show_time(span.until));
}

std::string show_spans(const TimeSpans& spans) {
  constexpr std::size_t kMostSpansShown = 4;
  if (spans.size() > kMostSpansShown)
    return fmt::format("{} in {} spans {}", show_time(length_of(spans)), spans.size(),
                       show_span({spans.front().from, spans.back().until}));
  std::vector<std::string> texts;
  for (const TimeSpan& span : spans) texts.push_back(show_span(span));
  return joined(texts, " and ");
}

FindingText describe_late(const Finding& finding, const SlowerPace& pace) {
  const char* they = finding.rank() ? "It" : "They";
  FindingText text{fmt::format("{} {} late: it cost the others {}.", capitalised(show_accused(finding)),
                               finding.rank() ? "was" : "were",
                               show_cost(finding.lost.value_or(Nanos{}), pace.run_time))};
  text.add("{} spent the extra time outside collectives, while the other ranks waited in theirs.", they);
  if (pace.written_bytes)
    text.add("{} wrote {} meanwhile, as for a checkpoint.", they, show_bytes(*pace.written_bytes));
  text.advice =
      pace.written_bytes ? "Save less often, in the background, or a shard from each rank."
      : finding.host.empty()
          ? "Look at what these ranks share, such as a pipeline stage or a source of data."
          : "Look at that host's logs and metrics for that time: its input, its CPUs, its GPU's clocks.";
  return text;
}

FindingText describe_slower(const Finding& finding, const SlowerPace& pace) {
  FindingText text{fmt::format("The job {}: it cost {}.", pace.is_pause ? "stood still" : "slowed down",
                               show_cost(finding.lost.value_or(Nanos{}), pace.run_time))};
  if (!pace.inside_collectives) {
    text.add("Some ranks' waits were not seen, so the summaries cannot say where the time went.");
    text.advice = "Look at the hosts' and the network's logs and metrics for that time.";
  } else if (*pace.inside_collectives) {
    text.add("All ranks spent the extra time in collectives, and none stands out.");
    text.advice =
        "Look at the network's logs and counters for that time. Ranks that take turns being late look the "
        "same.";
  } else {
    text.add("Most ranks spent the extra time outside collectives.");
    text.advice = "Look at what all ranks share: the source of their data, or a change in the work itself.";
  }
  return text;
}

}  // namespace

std::string show_spell(const SlowerPace& pace) {
  const std::string when = show_span({pace.from, pace.until});
  const std::string spell =
      pace.is_pause
          ? fmt::format("The ranks' summaries show no progress {}.", when)
          : fmt::format(
                "The ranks' summaries show that {}, the job took {:.3g} times as long for its work as {}.",
                when, pace.ratio, show_span({pace.usual_from, pace.usual_until}));
  return pace.spells > 1 ? fmt::format("{} That is one of {} such spells.", spell, pace.spells) : spell;
}

FindingText describe(const Finding& finding, const SlowerPace& pace) {
  FindingText text =
      finding.cause == Cause::late_rank ? describe_late(finding, pace) : describe_slower(finding, pace);
  text.evidence.insert(text.evidence.begin(), show_spell(pace));
  return text;
}

FindingText describe(const Finding& finding, const DifferingCalls& calls) {
  FindingText text{
      finding.ranks.empty()
          ? fmt::format("{} made calls that do not match.", capitalised(show_ranks(calls.others)))
          : fmt::format("{} made other calls than {}.", capitalised(show_accused(finding)),
                        show_ranks(calls.others))};
  text.add("Their summaries differ for collectives {} to {} of communicator {}, made {}.", calls.first,
           std::uint64_t{calls.first} + calls.calls - 1, show_comm(finding.comm.value_or(0)),
           show_span({finding.since.value_or(Nanos{}), calls.until}));
  text.add(
      "One or more of those had another function, count, data type or root, so its result may be wrong.");
  text.advice =
      "Look for a call that depends on the rank or on its data. The calls themselves are no longer kept.";
  return text;
}

void add_sighting(const Sighting& sighting, FindingText& text) {
  if (sighting.of > 1) {
    text.add("Those figures are from one window. It shows in {} of {}, {}.", sighting.windows, sighting.of,
             show_span({sighting.from, sighting.until}));
  }
  if (sighting.of == 1 && sighting.cost == CostBasis::summaries)
    text.add("Those figures are from the calls that are kept, {}.",
             show_span({sighting.from, sighting.until}));
  if (sighting.cost == CostBasis::scaled)
    text.add("The cost is scaled up from the calls that are kept, since the pace was no better before.");
}

std::string deleted_events_text(const TimeSpans& spans) {
  return fmt::format("Some or all ranks' events are no longer kept {}.", show_spans(spans));
}

std::string coverage_text(const Diagnosis& diagnosis) {
  if (!diagnosis.coverage) return {};
  const Coverage& coverage = *diagnosis.coverage;
  std::vector<std::string> parts;
  if (!coverage.in_detail.empty())
    parts.push_back(fmt::format("Seen call by call, in {}: {}.", counted(coverage.windows, "window"),
                                show_spans(coverage.in_detail)));
  if (!coverage.by_summary.empty())
    parts.push_back(
        fmt::format("Seen only in the ranks' summaries, which show mismatches and marked falls in pace: {}.",
                    show_spans(coverage.by_summary)));
  if (!coverage.unseen.empty()) parts.push_back(fmt::format("Not judged: {}.", show_spans(coverage.unseen)));
  return joined(parts, " ");
}

}  // namespace collsight
