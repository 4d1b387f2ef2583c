// The wait graph by itself, on waits that are drawn at random.
#include "analysis/diagnose/hang/wait_graph.hpp"

#include <set>

#include "support/property.hpp"

namespace collsight::test {
namespace {

RankWait wait_in(std::uint64_t comm, int rank, std::vector<int> awaited) {
  return {.rank = rank, .call = {.comm = comm, .operation = "all_reduce"}, .awaited = std::move(awaited)};
}

RC_GTEST_PROP(WaitGraph, NamesOnlyTheRankAtTheEndOfEveryChain, ()) {
  const int ranks = *rc::gen::inRange(2, 40);
  const int culprit = *rc::gen::inRange(0, ranks);
  std::vector<int> reached{culprit};
  std::vector<RankWait> waits;
  for (int rank = 0; rank < ranks; ++rank) {
    if (rank == culprit) continue;
    waits.push_back(wait_in(*rc::gen::inRange(0, 5), rank, {*rc::gen::elementOf(reached)}));
    reached.push_back(rank);
  }
  const std::vector<Finding> findings = follow_waits(waits);
  RC_ASSERT(findings.size() == 1U);
  RC_ASSERT(findings[0].ranks == std::vector{culprit});
  const Hang& hang = std::get<Hang>(findings[0].detail);
  RC_ASSERT(hang.waiting.size() + hang.elsewhere.size() + hang.behind.size() == waits.size());
}

RC_GTEST_PROP(WaitGraph, AnyWaitsGiveAFindingAndAWaitingRankIsAccusedOnlyInACycle, ()) {
  const auto any_rank = rc::gen::inRange(0, *rc::gen::inRange(2, 8));
  std::vector<RankWait> waits;
  std::set<int> waiting;
  for (int count = *rc::gen::inRange(1, 12); count > 0; --count) {
    waits.push_back(wait_in(*rc::gen::inRange(0, 3), *any_rank,
                            *rc::gen::container<std::vector<int>>(*rc::gen::inRange(0U, 3U), any_rank)));
    waiting.insert(waits.back().rank);
  }
  const std::vector<Finding> findings = follow_waits(waits);
  RC_ASSERT(!findings.empty());
  for (const Finding& finding : findings) {
    const bool in_cycle = std::get<Hang>(finding.detail).shape == HangShape::cycle;
    for (const int rank : finding.ranks) RC_ASSERT(waiting.contains(rank) == in_cycle);
  }
}

}  // namespace
}  // namespace collsight::test
