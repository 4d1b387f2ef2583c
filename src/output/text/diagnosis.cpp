#include "output/text/diagnosis.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/stats/summary.hpp"
#include "base/text.hpp"
#include "model/suspect_hosts.hpp"
#include "output/text/contents.hpp"
#include "output/text/findings.hpp"
#include "output/text/hosts.hpp"
#include "output/text/iterations.hpp"
#include "output/text/notes.hpp"
#include "output/text/phrases.hpp"

namespace collsight {
namespace {

constexpr std::size_t kFindingsInFull = 3;
constexpr std::size_t kFindingsShown = 12;
constexpr std::size_t kCommunicatorsShown = 6;

std::string findings_text(const std::vector<Finding>& findings) {
  std::string text;
  for (std::size_t at = 0; at < std::min(kFindingsShown, findings.size()); ++at) {
    if (at > 0 && at <= kFindingsInFull) text += '\n';
    const FindingText finding = describe(findings[at]);
    text += wrapped(finding.summary);
    if (at >= kFindingsInFull) continue;
    for (const std::string& evidence : finding.evidence) text += wrapped(evidence, "  ", "    ");
    if (!finding.advice.empty()) text += wrapped(finding.advice, "  Next: ", "    ");
  }
  if (findings.size() > kFindingsShown)
    text += fmt::format("And {} more; --json has them all.\n", findings.size() - kFindingsShown);
  return text;
}

std::string communicators_text(std::vector<CommunicatorSummary> all, int stages) {
  std::erase_if(all, [](const CommunicatorSummary& comm) { return comm.budget.total == Nanos{}; });
  if (all.size() < 2) return {};
  std::stable_sort(all.begin(), all.end(),
                   [](const auto& a, const auto& b) { return a.budget.total > b.budget.total; });
  std::string text = fmt::format("\n{:<42}{:>8}{:>11}{:>9}\n", "Communicator", "calls", "time", "waiting");
  for (const CommunicatorSummary& comm : some(all, kCommunicatorsShown)) {
    text += fmt::format("  {:<40}{:>8}{:>11}{:>8.0f}%  {}\n", communicator_label(comm, stages),
                        comm.ops + comm.messages, show_time(comm.budget.total),
                        100 * share(comm.budget.waiting, comm.budget.total),
                        comm.name.empty() ? show_comm(comm.id) : printable(comm.name));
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
  const std::vector<std::string> notes = note_texts(diagnosis);
  std::string text = diagnosis.findings.empty()
                         ? wrapped(no_finding_text(diagnosis))
                         : findings_text(diagnosis.findings) + (notes.empty() ? "" : "\n");
  for (const std::string& note : notes) text += wrapped(note, "Note: ");
  return text;
}

std::string suspect_hosts_text(const Diagnosis& diagnosis) {
  const std::vector<std::string> hosts = suspect_hosts_of(diagnosis.findings);
  return hosts.empty() ? "" : joined(hosts, ",") + '\n';
}

std::string no_suspect_text(const Diagnosis& diagnosis) {
  if (diagnosis.findings.empty())
    return diagnosis.verdict == Verdict::healthy ? "nothing is wrong"
                                                 : "nothing wrong was found, though it cannot be ruled out";
  const Finding& worst = diagnosis.findings.front();
  const bool lacks_host = worst.host.empty() && worst.cause <= Cause::hang &&
                          worst.cause != Cause::mismatch &&
                          (!worst.ranks.empty() || worst.cause == Cause::gpu_fault);
  const char* reason =
      !worst.suspect_hosts.empty() ? "the host's name is not safe in a command line"
      : lacks_host
          ? "these files do not name the host; add a log with NCCL_DEBUG=INFO or the launcher's summary"
      : worst.ranks.empty() && worst.host.empty() ? "the evidence points at no rank and no host"
                                                  : "nothing shows that another host would do better";
  return fmt::format("{}. {}", reason, printable(describe(worst).summary));
}

std::string diagnosis_text(const Diagnosis& diagnosis) {
  std::string text = verdict_text(diagnosis) + iterations_text(diagnosis);
  // An iteration's parts say more, unless steps split the time in collectives.
  const bool has_parts = diagnosis.iterations && diagnosis.iterations->breakdown;
  if (diagnosis.budget && (!has_parts || diagnosis.budget->wire)) {
    text += fmt::format("\nTime in collectives after warm-up, per rank: {}\n",
                        show_time(diagnosis.budget->total));
    text += budget_text(*diagnosis.budget) + exposed_text(diagnosis.by_rank);
  }
  text += communicators_text(diagnosis.communicators, diagnosis.stages) + facts_text(facts_of(diagnosis));
  if (diagnosis.hosts) text += survey_text(*diagnosis.hosts);
  if (diagnosis.imported) {
    text += '\n' + wrapped(fmt::format("Read {}.", files_text(diagnosis.contents)));
  } else if (diagnosis.coverage && diagnosis.coverage->windows == 0) {
    text += fmt::format(
        "\nRead the summaries of {} over {}.\n",
        counted(static_cast<std::size_t>(diagnosis.ranks) - diagnosis.missing_ranks.size(), "rank"),
        show_time(diagnosis.duration));
  } else if (diagnosis.level) {
    text += fmt::format("\nRead {} of {} over {}, at level {}.\n", calls_text(diagnosis),
                        counted(diagnosis.by_rank.size(), "rank"), show_time(diagnosis.duration),
                        name(*diagnosis.level));
  }
  return text + clocks_text(diagnosis.clocks);
}

}  // namespace collsight
