#include "analysis/diagnose/history/checksums.hpp"

#include "analysis/matching/accusation.hpp"
#include "base/lookup.hpp"

namespace collsight {
namespace {

Finding mismatch_of(const Trace& outline, const CallSeries& series,
                    const std::map<std::uint32_t, std::vector<int>>& sides) {
  std::size_t most = 0;
  for (const auto& [checksum, ranks] : sides) most = std::max(most, ranks.size());
  DifferingCalls calls{series.first, series.calls, series.span.until};
  std::vector<int> minority;
  for (const auto& [checksum, ranks] : sides) {
    std::vector<int>& side = ranks.size() == most ? calls.others : minority;
    side.insert(side.end(), ranks.begin(), ranks.end());
  }
  std::ranges::sort(calls.others);
  Finding finding = finding_against(outline, Cause::mismatch, std::move(minority));
  finding.comm = series.comm;
  finding.since = series.span.from;
  finding.detail = std::move(calls);
  return finding;
}

}  // namespace

void ChecksumTally::add(const RankHistory& history, const TimeSpan& asked) {
  const std::scoped_lock lock(mutex_);
  for (const CallSeries& series : history.series) {
    if (series.span.until < asked.from || series.span.from >= asked.until) continue;
    const CommKey comm{series.comm, series.use};
    if (seen_[comm].try_emplace({series.first, series.calls}, series.checksum).first->second ==
        series.checksum)
      continue;
    CallSeries& first = first_differing_.try_emplace(comm, series).first->second;
    if (series.first < first.first) first = series;
  }
}

std::vector<Finding> ChecksumTally::findings(const RecordedJob& job) const {
  if (first_differing_.empty()) return {};
  std::mutex mutex;
  std::map<CommKey, std::map<std::uint32_t, std::vector<int>>> sides;
  job.for_each_history([&](const RankHistory& history) {
    for (const CallSeries& series : history.series) {
      const CommKey comm{series.comm, series.use};
      const CallSeries* first = value_for(first_differing_, comm);
      if (first == nullptr || first->first != series.first || first->calls != series.calls) continue;
      const std::scoped_lock lock(mutex);
      sides[comm][series.checksum].push_back(history.rank);
    }
  });
  std::vector<Finding> found;
  for (const auto& [comm, ranks] : sides)
    found.push_back(mismatch_of(job.outline(), first_differing_.at(comm), ranks));
  return found;
}

}  // namespace collsight
