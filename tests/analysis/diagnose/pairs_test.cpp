// The pairwise pass's rounds, and whom it names for made-up speeds.
#include <gmock/gmock.h>

#include <set>

#include "analysis/diagnose/speed/slow_pairs.hpp"
#include "output/text/findings.hpp"

namespace collsight {
namespace {

using testing::ElementsAre;
using testing::StartsWith;

/// Links within a host are ten times as fast as the others, and those that `is_slow` picks lose half.
template <class IsSlow>
std::vector<std::string> blamed(int hosts, int per_host, IsSlow is_slow) {
  bench::PairTimes times{.size = 1'000'000};
  for (int rank = 0; rank < hosts * per_host; ++rank)
    times.hosts.push_back("n" + std::to_string(rank / per_host));
  for (int from = 0; from < times.ranks(); ++from) {
    for (int to = 0; to < times.ranks(); ++to) {
      const double usual =
          (from / per_host == to / per_host ? 100 : 1000) * (1 + (from + 2 * to) % 5 / 100.0);
      if (from != to) times.links.push_back({from, to, is_slow(from, to) ? 2 * usual : usual, 3});
    }
  }
  std::vector<std::string> summaries;
  for (const Finding& finding : judge_pairs(times, kSlowOnOwnGpus).findings)
    summaries.push_back(describe(finding).summary);
  return summaries;
}

TEST(Pairs, RoundsMeetEveryPairOnceAndGrowWithTheRanks) {
  for (int ranks = 2; ranks <= 70; ++ranks) {
    const std::vector<int> rounds = bench::pair_rounds(ranks);
    std::multiset<int> partners_of_last;
    for (const int round : rounds) {
      if (((ranks - 1) ^ round) < ranks) partners_of_last.insert((ranks - 1) ^ round);
    }
    for (int rank = 0; rank < ranks - 1; ++rank) EXPECT_EQ(partners_of_last.count(rank), 1);
    EXPECT_LT(rounds.size(), 2 * ranks);
  }
  EXPECT_THAT(bench::pair_rounds(8), ElementsAre(1, 2, 4, 3, 5, 6, 7));
}

TEST(Pairs, NetworkThatIsSlowerThanAHostsInsideIsNoFinding) {
  EXPECT_THAT(blamed(4, 4, [](int, int) { return false; }), testing::IsEmpty());
}

TEST(Pairs, OneLinkIsNamedOnceWithItsDirection) {
  EXPECT_THAT(blamed(1, 8, [](int from, int to) { return from == 5 && to == 2; }),
              ElementsAre(StartsWith("The link from rank 5 (n0) to rank 2 (n0) is slow")));
  EXPECT_EQ(blamed(4, 2, [](int from, int to) { return from + to == 7 && from * to == 6; }).size(), 1);
}

TEST(Pairs, RankIsNamedAndNotItsPeers) {
  EXPECT_THAT(blamed(1, 4, [](int from, int to) { return from == 3 || to == 3; }),
              ElementsAre(StartsWith("Rank 3 (n0) is slow to send and to receive")));
  EXPECT_THAT(blamed(2, 8, [](int from, int to) { return from == 9 && to < 8; }),
              ElementsAre(StartsWith("Rank 9 (n1) is slow to send between hosts")));
}

TEST(Pairs, HostIsNamedAndNotItsRanks) {
  EXPECT_THAT(blamed(4, 4, [](int from, int to) { return (from / 4 == 2) != (to / 4 == 2); }),
              ElementsAre(StartsWith("Host n2 is slow to send and to receive between hosts")));
  EXPECT_THAT(blamed(3, 4, [](int from, int to) { return from / 4 == 1 && to / 4 == 1; }),
              ElementsAre(StartsWith("Host n1 is slow between its own ranks")));
}

TEST(Pairs, PathBetweenTwoHostsBlamesNeither) {
  EXPECT_THAT(
      blamed(4, 2, [](int from, int to) { return from / 2 + to / 2 == 3 && from / 2 * (to / 2) == 2; }),
      ElementsAre(StartsWith("The path between hosts n1 and n2 is slow")));
}

TEST(Pairs, TwoFaultsAreBothNamed) {
  const auto is_slow = [](int from, int to) {
    return (from / 2 == 1) != (to / 2 == 1) || (from == 8 && to == 0);
  };
  EXPECT_THAT(blamed(6, 2, is_slow), ElementsAre(StartsWith("Host n1"), StartsWith("The link from rank 8")));
}

}  // namespace
}  // namespace collsight
