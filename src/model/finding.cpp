#include "model/finding.hpp"

#include <algorithm>

namespace collsight {
namespace {

bool stops_the_job(Cause cause) { return cause < Cause::late_rank; }

bool is_worse(const Finding& a, const Finding& b) {
  if (stops_the_job(a.cause) || stops_the_job(b.cause) || a.lost == b.lost) return a.cause < b.cause;
  return a.lost > b.lost;
}

}  // namespace

std::string_view name(Verdict verdict) {
  return verdict == Verdict::healthy ? "healthy" : verdict == Verdict::findings ? "findings" : "undecided";
}

bool is_saving(const Finding& finding) {
  if (const auto* late = std::get_if<LateRank>(&finding.detail)) return late->written_bytes.has_value();
  if (const auto* pace = std::get_if<SlowerPace>(&finding.detail)) return pace->written_bytes.has_value();
  const auto* hang = std::get_if<Hang>(&finding.detail);
  return hang != nullptr && hang->awaited && hang->awaited->fate == Fate::alive &&
         hang->awaited->written_bytes;
}

void Assessment::add(Finding finding) {
  const auto same = std::ranges::find_if(findings, [&finding](const Finding& each) {
    return each.cause == finding.cause && !each.ranks.empty() && each.ranks == finding.ranks &&
           each.peer == finding.peer;
  });
  if (same != findings.end()) {
    Finding other = std::move(*same);
    findings.erase(same);
    if (!is_worse(finding, other)) std::swap(finding, other);
    finding.related.push_back(std::move(other));
  }
  const auto place = std::upper_bound(findings.begin(), findings.end(), finding, is_worse);
  findings.insert(place, std::move(finding));
}

void Assessment::add(std::vector<Finding> several) {
  for (Finding& finding : several) add(std::move(finding));
}

}  // namespace collsight
