#include "output/text/diagnosis.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/stats/summary.hpp"
#include "base/text.hpp"
#include "output/text/import_notes.hpp"
#include "output/text/wrapped.hpp"

namespace collsight {
namespace {

constexpr std::size_t kFindingsInFull = 3;
constexpr std::size_t kFindingsShown = 12;
constexpr std::size_t kCommunicatorsShown = 6;

std::string findings_text(const std::vector<Finding>& findings) {
  std::string text;
  for (std::size_t at = 0; at < std::min(kFindingsShown, findings.size()); ++at) {
    if (at > 0 && at <= kFindingsInFull) text += '\n';
    text += wrapped(findings[at].summary);
    if (at >= kFindingsInFull) continue;
    for (const std::string& evidence : findings[at].evidence) text += wrapped(evidence, "  ", "    ");
    if (!findings[at].advice.empty()) text += wrapped(findings[at].advice, "  Next: ", "    ");
  }
  if (findings.size() > kFindingsShown)
    text += fmt::format("And {} more; --json has them all.\n", findings.size() - kFindingsShown);
  return text;
}

std::string communicators_text(std::vector<CommunicatorSummary> all) {
  std::erase_if(all, [](const CommunicatorSummary& comm) { return comm.budget.total == Nanos{}; });
  if (all.size() < 2) return {};
  std::stable_sort(all.begin(), all.end(),
                   [](const auto& a, const auto& b) { return a.budget.total > b.budget.total; });
  std::string text = fmt::format("\n{:<20}{:>7}{:>13}{:>11}{:>9}\n", "Communicator", "ranks", "collectives",
                                 "time", "waiting");
  for (const CommunicatorSummary& comm : std::span(all).first(std::min(kCommunicatorsShown, all.size()))) {
    text += fmt::format("  {}{:>7}{:>13}{:>11}{:>8.0f}%{}\n", show_comm(comm.id), comm.size, comm.ops,
                        show_time(comm.budget.total), 100 * share(comm.budget.waiting, comm.budget.total),
                        comm.name.empty() ? "" : "  " + printable(comm.name));
  }
  if (all.size() > kCommunicatorsShown)
    text += fmt::format("  and {} more\n", all.size() - kCommunicatorsShown);
  return text;
}

std::string exposed_text(const std::vector<RankSummary>& ranks) {
  std::vector<Nanos> exposed;
  for (const RankSummary& rank : ranks) {
    if (rank.exposed) exposed.push_back(*rank.exposed);
  }
  if (exposed.empty()) return {};
  return fmt::format("Communication that compute did not hide: {} on the median rank.\n",
                     show_time(lower_median(exposed)));
}

std::string clocks_text(const std::vector<HostClock>& clocks) {
  Nanos error{};
  Nanos offset{};
  double drift = 0;
  std::size_t placed = 0;
  for (const HostClock& clock : clocks) {
    if (!clock.error) continue;
    ++placed;
    error = std::max(error, *clock.error);
    offset = std::max(offset, abs(clock.offset));
    drift = std::max(drift, std::abs(clock.drift_ppm));
  }
  if (placed < 2) return {};
  return fmt::format(
      "The clocks of {} hosts are aligned to within {}; they were up to {} and {:.0f} ppm apart.\n", placed,
      show_time(error), show_time(offset), drift);
}

std::string facts_text(const std::vector<Fact>& facts) {
  constexpr std::size_t kWidestLabel = 30;
  std::size_t width = 0;
  for (const auto& [label, value] : facts) width = std::max(width, std::min(label.size(), kWidestLabel));
  std::string text = facts.empty() ? "" : "\n";
  for (const auto& [label, value] : facts)
    text += wrapped(value, fmt::format("  {:<{}}  ", printable(label), width), std::string(width + 4, ' '));
  return text;
}

}  // namespace

std::string budget_text(const Budget& budget) {
  std::string text;
  for (const auto& [part, time] : parts_of(budget)) {
    const std::string_view label = part == "waiting" ? "waiting for the last rank"
                                   : part == "gpu"   ? "GPU"
                                                     : part;
    if (time)
      text +=
          fmt::format("  {:<26}{:>9}{:>5.0f}%\n", label, show_time(*time), 100 * share(*time, budget.total));
  }
  return text;
}

std::string verdict_text(const Diagnosis& diagnosis) {
  std::string text = findings_text(diagnosis.findings);
  if (diagnosis.origin && diagnosis.findings.empty()) {
    text = diagnosis.verdict == Verdict::healthy
               ? wrapped(fmt::format("Nothing wrong in {}.", diagnosis.origin->judged))
               : "Cannot tell: nothing wrong was found, but these files cannot rule it out.\n";
  } else if (diagnosis.verdict == Verdict::healthy) {
    text = fmt::format("Nothing wrong in {} on {}.\n",
                       diagnosis.ops > 0 ? counted(diagnosis.ops, "collective") : "the sends and receives",
                       counted(diagnosis.ranks, "rank"));
  } else if (diagnosis.verdict == Verdict::undecided) {
    text = "Cannot tell: nothing wrong was found, but this recording cannot rule it out.\n";
  }
  const std::vector<std::string> notes = note_texts(diagnosis.import_notes, diagnosis.notes);
  if (!diagnosis.findings.empty() && !notes.empty()) text += '\n';
  for (const std::string& note : notes) text += wrapped(note, "Note: ");
  return text;
}

std::string suspect_hosts_text(const Diagnosis& diagnosis) {
  std::vector<std::string> hosts;
  const auto add = [&hosts](const std::string& host) {
    // The list goes into a command line, so a name that is no host name is left out.
    const auto is_plain = [](unsigned char letter) {
      return std::isalnum(letter) != 0 || letter == '-' || letter == '.' || letter == '_';
    };
    if (!host.empty() && host.front() != '-' && std::all_of(host.begin(), host.end(), is_plain) &&
        std::find(hosts.begin(), hosts.end(), host) == hosts.end()) {
      hosts.push_back(host);
    }
  };
  for (const Finding& finding : diagnosis.findings) {
    for (const std::string& host : finding.suspect_hosts) add(host);
  }
  return hosts.empty() ? "" : joined(hosts, ",") + '\n';
}

std::string diagnosis_text(const Diagnosis& diagnosis) {
  std::string text = verdict_text(diagnosis);
  if (diagnosis.budget) {
    text += fmt::format("\nTime in collectives after warm-up, per rank: {}\n",
                        show_time(diagnosis.budget->total));
    text += budget_text(*diagnosis.budget) + exposed_text(diagnosis.by_rank) +
            communicators_text(diagnosis.communicators);
  }
  text += facts_text(diagnosis.facts);
  if (diagnosis.origin)
    return text + '\n' + wrapped(fmt::format("Read {}.", diagnosis.origin->files)) +
           clocks_text(diagnosis.clocks);
  text += fmt::format("\nRead {} of {} over {}, at level {}.\n", counted(diagnosis.ops, "collective"),
                      counted(diagnosis.by_rank.size(), "rank"), show_time(diagnosis.duration),
                      name(diagnosis.level.value_or(Level::ops)));
  return text + clocks_text(diagnosis.clocks);
}

}  // namespace collsight
