#include "analysis/matching/accusation.hpp"

#include <algorithm>

namespace collsight {

Finding finding_against(const Trace& trace, Cause cause, std::vector<int> ranks) {
  std::ranges::sort(ranks);
  Finding finding{.cause = cause, .ranks = std::move(ranks)};
  for (const int rank : finding.ranks) {
    const Rank* recorded = trace.rank(rank);
    if (recorded == nullptr) continue;
    // A wrong call is the program's fault, on whichever host it runs.
    if (cause != Cause::mismatch) finding.suspect_hosts.push_back(recorded->host);
    if (!finding.rank()) continue;
    finding.host = recorded->host;
    finding.gpu = recorded->gpu;
  }
  return finding;
}

std::string host_of(const Trace& trace, int rank) {
  const Rank* recorded = trace.rank(rank);
  return recorded == nullptr ? "" : recorded->host;
}

}  // namespace collsight
