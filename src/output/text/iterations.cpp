#include "output/text/iterations.hpp"

#include <algorithm>

#include "analysis/diagnose/slow/episode.hpp"
#include "output/text/phrases.hpp"

namespace collsight {
namespace {

constexpr std::size_t kMostChangesShown = 4;
constexpr std::size_t kMostFixesShown = 5;

std::string show_moment(const Diagnosis& diagnosis, Nanos time) {
  time = std::max(time, Nanos{});
  const std::optional<std::int64_t> unix_ns = diagnosis.unix_ns(time);
  return unix_ns ? fmt::format("{} into the run, {}", show_time(time), show_utc(*unix_ns))
                 : show_time(time) + " into the run";
}

std::string fix_of(const Finding& finding) {
  switch (finding.cause) {
    case Cause::late_rank:
      return fmt::format("Make {} as quick as the others", show_ranks(finding.ranks));
    case Cause::uneven_stages:
      return "Even out the pipeline's stages";
    case Cause::uneven_work:
      return "Even out the ranks' work";
    case Cause::slowdown:
      return "Get back to the earlier pace";
    case Cause::slow_link:
      return "Mend the link at " + show_accused(finding);
    case Cause::starved_proxy:
      return fmt::format("Give the proxy thread of {} a CPU", show_ranks(finding.ranks));
    default:
      return "Use the better algorithm";
  }
}

bool is_least(const Finding& finding) {
  const auto* late = std::get_if<LateRank>(&finding.detail);
  const auto* uneven = std::get_if<UnevenWork>(&finding.detail);
  return (late != nullptr && late->at_least) || (uneven != nullptr && uneven->at_least);
}

bool is_estimate(const Finding& finding) {
  const auto* late = std::get_if<LateRank>(&finding.detail);
  return late != nullptr && late->estimated;
}

Nanos time_in_pauses(const Iterations& iterations) {
  Nanos total{};
  for (const std::size_t at : iterations.pauses)
    total += std::max(Nanos{}, iterations.loop.times[at] - iterations.median);
  return total;
}

std::string breakdown_text(const Iterations& iterations, const Breakdown& parts) {
  std::string text = fmt::format(
      "\nWhere an iteration goes{}, on the mean rank: {}\n",
      iterations.changes.empty() ? "" : fmt::format(" since iteration {}", iterations.changes.back().at),
      show_time(parts.total));
  for (const auto& [label, time] : labelled_parts(parts))
    text += fmt::format("  {:<26}{:>9}{:>5.0f}%\n", label, show_time(time), 100 * share(time, parts.total));
  if (100 * parts.may_overlap >= parts.total) {
    text +=
        wrapped(fmt::format("Work may hide up to {} of that communication and waiting; recorded compute "
                            "kernels would show how much.",
                            show_time(parts.may_overlap)));
  }
  return text;
}

}  // namespace

std::vector<std::string> pace_sentences(const Diagnosis& diagnosis) {
  if (!diagnosis.iterations) return {};
  const Iterations& all = *diagnosis.iterations;
  const Loop& loop = all.loop;
  std::vector<std::string> sentences{
      fmt::format("{}{} of {} (median), {}.", all.earlier > 0 ? "About " : "",
                  counted(all.earlier + loop.count(), "iteration"), show_time(all.median),
                  loop.source == LoopSource::calls  ? "found from the pattern of its calls"
                  : loop.source == LoopSource::nvtx ? "by its NVTX ranges"
                                                    : "by its ProfilerStep marks")};
  if (loop.may_be_parts)
    sentences.emplace_back(
        "Its CPU runs ahead and no call marks the optimizer, so these may be micro-batches, buckets or "
        "groups of steps.");
  for (const PaceChange& change : some(all.changes, kMostChangesShown)) {
    sentences.push_back(fmt::format("From iteration {} on ({}), they take {} instead of {}.", change.at,
                                    show_moment(diagnosis, change.since), show_time(change.after),
                                    show_time(change.before)));
  }
  if (all.changes.size() > kMostChangesShown)
    sentences.push_back(
        fmt::format("And {}.", counted(all.changes.size() - kMostChangesShown, "more change")));
  if (!all.pauses.empty()) {
    const std::size_t longest =
        std::ranges::max(all.pauses, {}, [&loop](std::size_t at) { return loop.times[at]; });
    sentences.push_back(fmt::format("{} added {}. The longest was iteration {} ({}), which took {}.",
                                    counted(all.pauses.size(), "pause"), show_time(time_in_pauses(all)),
                                    all.earlier + longest, show_moment(diagnosis, loop.bounds[longest]),
                                    show_time(loop.times[longest])));
  }
  return sentences;
}

std::string layout_text(const Diagnosis& diagnosis) {
  std::map<Role, int> sizes;
  for (const CommunicatorSummary& comm : diagnosis.communicators) {
    if (comm.role != Role::unknown && comm.role != Role::pipeline)
      sizes[comm.role] = std::max(sizes[comm.role], comm.size);
  }
  std::vector<std::string> parts;
  if (diagnosis.stages > 1) parts.push_back(fmt::format("{} pipeline stages", diagnosis.stages));
  for (const auto& [role, size] : sizes)
    parts.push_back(fmt::format("{}-parallel groups of {}", name(role), size));
  return joined(parts, ", ");
}

std::vector<std::pair<std::string, Nanos>> labelled_parts(const Breakdown& breakdown) {
  std::vector<std::pair<std::string, Nanos>> parts{{"work", breakdown.work}};
  for (std::size_t role = 0; role < kRoleNames.size(); ++role)
    parts.emplace_back(fmt::format("{} communication", kRoleNames.at(role)),
                       breakdown.communication.at(role));
  parts.insert(parts.end(), {{"waiting for other ranks", breakdown.waiting},
                             {"pipeline bubble", breakdown.bubble},
                             {"not seen", breakdown.unseen}});
  std::erase_if(parts, [](const auto& part) { return part.second <= Nanos{}; });
  return parts;
}

std::string communicator_label(const CommunicatorSummary& comm, int stages) {
  std::string label = comm.role == Role::unknown ? "" : fmt::format("{}, ", name(comm.role));
  if (comm.stage) label += fmt::format("stage {} of {}, ", *comm.stage + 1, stages);
  return label + show_ranks(comm.members);
}

std::vector<FixText> fixes_of(const Diagnosis& diagnosis) {
  std::vector<FixText> fixes;
  for (const Finding& finding : diagnosis.findings) {
    if (finding.lost > Nanos{} && finding.cause >= Cause::late_rank && finding.cause <= Cause::poor_algorithm)
      fixes.push_back({fix_of(finding), *finding.lost, is_least(finding), is_estimate(finding)});
  }
  for (const Saving& saving : diagnosis.savings) {
    const std::string fix = saving.change == Saving::Change::table_speed
                                ? "Communicate at the table's speed"
                                : fix_of({saving.change == Saving::Change::even_work ? Cause::uneven_work
                                                                                     : Cause::uneven_stages});
    if (std::ranges::count(fixes, fix, &FixText::fix) == 0) fixes.push_back({fix, saving.time});
  }
  // A finding may well have the pauses in its cost.
  const Nanos paused =
      diagnosis.iterations && diagnosis.findings.empty() ? time_in_pauses(*diagnosis.iterations) : Nanos{};
  if (share(paused, diagnosis.steady_time) >= kLeastRunShare)
    fixes.push_back({"Do without the pauses", paused});
  std::ranges::stable_sort(fixes, std::greater{}, &FixText::saves);
  return fixes;
}

std::string iterations_text(const Diagnosis& diagnosis) {
  std::string text;
  for (const std::string& sentence : pace_sentences(diagnosis))
    text += wrapped(sentence, text.empty() ? "\n" : "  ", "    ");
  if (const std::string layout = layout_text(diagnosis); !layout.empty())
    text += wrapped(layout + '.', text.empty() ? "\nLayout: " : "Layout: ");
  if (!diagnosis.iterations) return text;
  if (diagnosis.iterations->breakdown)
    text += breakdown_text(*diagnosis.iterations, *diagnosis.iterations->breakdown);
  const std::vector<FixText> fixes = fixes_of(diagnosis);
  if (!fixes.empty()) text += "\nWhat each fix would have saved:\n";
  for (const auto& [fix, saves, at_least, estimated] : some(fixes, kMostFixesShown)) {
    text += fmt::format("  {:<44}{:>9}{:>5.0f}%{}\n", printable(fix), show_time(saves),
                        100 * std::min(1.0, share(saves, diagnosis.steady_time)),
                        at_least    ? " or more"
                        : estimated ? " or so"
                                    : "");
  }
  return text;
}

}  // namespace collsight
