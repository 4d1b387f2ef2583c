#include "output/text/findings.hpp"

#include <algorithm>

#include "analysis/diagnose/hang/hang.hpp"
#include "base/archive.hpp"
#include "output/text/expected.hpp"
#include "output/text/phrases.hpp"

namespace collsight {
namespace {

FindingText describe(const Finding& /*finding*/, const StoredWords& stored) {
  return {stored.summary, stored.evidence, stored.advice};
}

bool quote_one_line(const Finding& finding, const Finding& related) {
  const auto* logged = std::get_if<LoggedFailure>(&finding.detail);
  const auto* benchmark = std::get_if<BenchmarkFailure>(&related.detail);
  return logged != nullptr && benchmark != nullptr && logged->line.text.ends_with(benchmark->line);
}

/// The one line that a related finding adds to the evidence of another.
std::string related_line(const Finding& finding, const Finding& related) {
  const FindingText text = describe(related);
  if (const auto* pace = std::get_if<SlowerPace>(&related.detail)) return show_spell(*pace);
  if (std::holds_alternative<SlowPairs>(related.detail)) return "In the pairwise pass: " + text.summary;
  if (const auto* speed = std::get_if<ExpectedSpeed>(&related.detail))
    return fmt::format("{} reaches {}.", name(speed->collective), show_against_expected(*speed));
  if (std::holds_alternative<BenchmarkFailure>(related.detail)) return text.evidence.front();
  if (std::holds_alternative<LoggedFailure>(related.detail))
    return text.summary + ' ' + text.evidence.front();
  if (std::holds_alternative<RasSuspect>(related.detail)) return text.evidence.front();
  const auto* mismatch = std::get_if<CallMismatch>(&related.detail);
  if (mismatch != nullptr && mismatch->line && related.ranks == finding.ranks)
    return "The log agrees. " + show_quoted(*mismatch->line);
  const auto* hang = std::get_if<Hang>(&related.detail);
  if (hang == nullptr)
    return (related.comm ? "On communicator " + show_comm(*related.comm) + ": " : "") + text.summary;
  const std::string caller = hang->waiter.caller.empty() ? "" : " " + text.evidence.at(1);
  const auto is_hang = [](const Finding& each) { return std::holds_alternative<Hang>(each.detail); };
  const bool is_first = !is_hang(finding) && &related == &*std::ranges::find_if(finding.related, is_hang);
  if (is_first && finding.cause != Cause::hang) return "The job then hung. " + text.evidence.front() + caller;
  const bool agrees = related.ranks == finding.ranks || related.ranks.empty();
  const char* source = hang->logged       ? (agrees ? "The log agrees" : "The log differs")
                       : hang->from_dumps ? (agrees ? "The dumps agree" : "The dumps differ")
                                          : (agrees ? "The recording agrees" : "The recording differs");
  return fmt::format("{}: {}{}", source, agrees ? text.evidence.front() : text.summary, caller);
}

}  // namespace

FindingText describe(const Finding& finding) {
  FindingText text =
      std::visit([&finding](const auto& detail) { return describe(finding, detail); }, finding.detail);
  if (finding.stack) add_stack(finding, *finding.stack, text);
  if (finding.sighting) add_sighting(*finding.sighting, text);
  for (const Finding& related : some(finding.related, 4)) {
    if (!quote_one_line(finding, related)) text.evidence.push_back(related_line(finding, related));
  }
  if (!finding.check.empty())
    text.evidence.push_back(fmt::format("That is the verdict of the check in {}.", finding.check));
  for (std::string& line : text.evidence) line = as_given(std::move(line));
  text.advice = as_given(std::move(text.advice));
  return text;
}

std::string failure_text(const Supervision& seen) {
  const std::optional<Finding> finding = find_failed_rank(seen);
  if (!finding) return "The ranks were interrupted.";
  FindingText text = describe(*finding);
  text.evidence.insert(text.evidence.begin(), text.summary);
  if (!text.advice.empty()) text.evidence.push_back(text.advice);
  return joined(text.evidence, " ");
}

}  // namespace collsight
