// Whom the pairwise pass names on the fabrics of real clusters, with the ranks' hardware and from times
// alone.
#include <gmock/gmock.h>

#include "analysis/diagnose/speed/slow_pairs.hpp"
#include "base/text.hpp"
#include "base/transformed.hpp"
#include "made_up_fabric.hpp"
#include "output/text/findings.hpp"

namespace collsight::test {
namespace {

using enum HostWiring;

/// "n3 29; n0 2 3" for a finding on rank 29 and one on the link between ranks 2 and 3.
std::string accused_by(const PairVerdict& verdict) {
  std::vector<std::string> all = transformed(verdict.findings, [](const Finding& finding) {
    std::set<int> ranks(finding.ranks.begin(), finding.ranks.end());
    if (finding.peer) ranks.insert(*finding.peer);
    std::string text =
        finding.peer && finding.host != std::get<SlowPairs>(finding.detail).peer_host ? "two" : finding.host;
    for (const int rank : ranks) text += fmt::format(" {}", rank);
    return text.empty() ? "several" : text;
  });
  std::ranges::sort(all);
  return joined(all, "; ");
}

PairVerdict with_hardware(const MadeUpFabric& fabric) {
  return judge_pairs(fabric.times(), kSlowOnOwnGpus, fabric.run());
}
PairVerdict from_times(const MadeUpFabric& fabric) { return judge_pairs(fabric.times(), kSlowOnOwnGpus); }
std::string summary_of(const PairVerdict& verdict) { return describe(verdict.findings.at(0)).summary; }

void expect_accused(const MadeUpFabric& fabric, const std::string& expected) {
  SCOPED_TRACE(
      fmt::format("{} hosts of {}, wiring {}, rack {}, leaf {}, {} on a card, far {}, PXN {}, seed {}",
                  fabric.hosts, fabric.gpus, static_cast<int>(fabric.wiring), fabric.rack, fabric.leaf,
                  fabric.gpus_on_a_card, fabric.far_socket_is_slower, fabric.pxn, fabric.seed));
  EXPECT_EQ(accused_by(with_hardware(fabric)), expected) << "with hardware";
  EXPECT_EQ(accused_by(from_times(fabric)), expected) << "from times";
}

TEST(RealFabrics, HealthyRacksHaveNoFinding) {
  for (const int hosts : {18, 20, 36, 54}) expect_accused({.hosts = hosts, .gpus = 4, .rack = 18}, "");
  EXPECT_EQ(accused_by(with_hardware({.hosts = 19, .gpus = 4, .rack = 18})), "");
  const PairVerdict verdict = from_times({.hosts = 4, .gpus = 2, .rack = 2});
  EXPECT_THAT(
      transformed(std::span(verdict.links).first(7), [](const JudgedLink& link) { return name(link.path); }),
      testing::ElementsAre("within_host", "clique", "same_rail", "clique", "across_rails", "same_rail",
                           "across_rails"));
}

TEST(RealFabrics, FaultsWithinAndBetweenRacksAreEachOneFinding) {
  expect_accused({.hosts = 36, .gpus = 4, .rack = 18, .slow_cards = {77}}, "n19 77");
  expect_accused({.hosts = 36, .gpus = 4, .rack = 18, .slow_gpus = {9}}, "n2 9");
  expect_accused({.hosts = 36, .gpus = 4, .rack = 18, .slow_gpus = {8, 9, 10, 11}}, "n2");
  for (const int host : {0, 7, 17, 35})
    expect_accused({.hosts = 36, .gpus = 4, .rack = 18, .hosts_out_of_clique = {host}},
                   fmt::format("n{}", host));
}

TEST(RealFabrics, CardThatCarriedTheDataIsNamedAndNotThoseWhoSentThroughIt) {
  const MadeUpFabric fabric{.hosts = 8, .slow_cards = {29}};
  expect_accused(fabric, "n3 29");
  const PairVerdict verdict = with_hardware(fabric);
  EXPECT_THAT(summary_of(verdict),
              testing::StartsWith("The network card mlx5_5 of rank 29 (n3) is slow to send and to receive"));
  EXPECT_TRUE(std::get<SlowPairs>(verdict.findings[0].detail).through_pxn);
  expect_accused({.hosts = 8, .pxn = false, .slow_cards = {29}}, "n3 29");
  expect_accused({.hosts = 8, .slow_cards = {29, 45, 2}}, "n0 2; n3 29; n5 45");
  expect_accused({.hosts = 8, .slow_cards = {29}, .card_share = 0.7}, "n3 29");
}

TEST(RealFabrics, SettingsThatTurnPxnOffLeaveEachRankItsOwnCard) {
  // Between two hosts, these times mean one rank without PXN, and either of two cards with it.
  bench::PairTimes times = MadeUpFabric{.hosts = 2}.times();
  for (bench::PairTime& link : times.links) link.time_us *= link.receiver == 11 && link.sender < 8 ? 2 : 1;
  const auto accused = [&](const std::map<std::string, std::string>& setup) {
    return accused_by(judge_pairs(times, kSlowOnOwnGpus, {.setup = setup}));
  };
  EXPECT_EQ(accused({}), "two 3 11");
  EXPECT_EQ(accused({{"NCCL_PXN_DISABLE", "1"}}), "n1 11");
  EXPECT_EQ(accused({{"NCCL_P2P_PXN_LEVEL", "0"}}), "n1 11");
}

TEST(RealFabrics, BetweenTwoHostsOnlyAPortsRateTellsWhichCardIsSlow) {
  const MadeUpFabric fabric{.hosts = 2, .slow_cards = {11}};
  expect_accused(fabric, "two 3 11");
  EXPECT_THAT(from_times(fabric).findings.at(0).suspect_hosts, testing::IsEmpty());
  Measurements run = fabric.run();
  run.locations[11].hardware->port->gbps /= 2;
  EXPECT_EQ(accused_by(judge_pairs(fabric.times(), kSlowOnOwnGpus, run)), "n1 11");
}

TEST(RealFabrics, SharedCardIsOneFindingWithAllItsRanks) {
  expect_accused({.hosts = 4, .gpus_on_a_card = 2, .slow_cards = {10}}, "n1 10 11");
  expect_accused({.hosts = 4, .wiring = pcie, .gpus_on_a_card = 4, .slow_cards = {20}}, "n2 20 21 22 23");
}

TEST(RealFabrics, BrokenBridgeIsFoundThoughNvmlShowsPcie) {
  for (const int hosts : {1, 2, 5}) {
    for (const int gpus : {4, 6, 8})
      expect_accused(
          {.hosts = hosts, .gpus = gpus, .wiring = bridges, .first_socket = 4, .unlinked = {{2, 3}}},
          hosts * gpus > 4 ? "n0 2 3" : "");
  }
  expect_accused({.hosts = 4, .gpus = 2, .wiring = bridges, .unlinked = {{2, 3}}}, "n1 2 3");
  expect_accused({.hosts = 3, .wiring = bridges, .unlinked = {{10, 11}, {12, 13}}}, "n1 10 11; n1 12 13");
  const Finding finding = with_hardware({.wiring = bridges, .unlinked = {{2, 3}}}).findings.at(0);
  EXPECT_THAT(describe(finding).advice, testing::HasSubstr("NVLink bridge"));
}

TEST(RealFabrics, OneBridgeAmongFourGpusIsInDoubtUnlessTheOtherShowsLinks) {
  for (const int first_socket : {2, 4}) {
    const MadeUpFabric fabric{
        .gpus = 4, .wiring = bridges, .first_socket = first_socket, .unlinked = {{2, 3}}};
    for (const PairVerdict& verdict : {with_hardware(fabric), from_times(fabric)}) {
      EXPECT_EQ(accused_by(verdict), "");
      EXPECT_THAT(verdict.doubts.at(0).ranks, testing::ElementsAre(2, 3));
    }
    Measurements run = fabric.run();
    run.locations[2].hardware.value().nvlinks_down = 12;
    EXPECT_EQ(accused_by(judge_pairs(fabric.times(), kSlowOnOwnGpus, run)), "n0 2 3");
  }
}

TEST(RealFabrics, CardsThatNeverHadABridgeAreNoFault) {
  expect_accused({.wiring = bridges, .unlinked = {{2, 3}, {4, 5}, {6, 7}}}, "");
  expect_accused({.hosts = 2, .gpus = 4, .wiring = bridges, .unlinked = {{2, 3}, {6, 7}}}, "");
  expect_accused({.gpus = 3, .wiring = bridges, .first_socket = 3}, "");
  EXPECT_EQ(
      accused_by(with_hardware({.hosts = 3, .gpus = 4, .wiring = bridges, .unlinked = {{4, 5}, {6, 7}}})),
      "");
}

TEST(RealFabrics, MeshAndPcieTreeShowTheirFaults) {
  for (const int hosts : {1, 3}) {
    expect_accused({.hosts = hosts, .wiring = cube_mesh, .unlinked = {{1, 5}}}, "n0 1 5");
    expect_accused({.hosts = hosts, .wiring = cube_mesh, .slow_gpus = {6}}, "n0 6");
    expect_accused({.hosts = hosts, .wiring = pcie, .slow_gpus = {6}}, "n0 6");
  }
}

TEST(RealFabrics, UnevenSocketsAreNoFault) {
  for (const int first_socket : {2, 4, 6}) expect_accused({.wiring = pcie, .first_socket = first_socket}, "");
  expect_accused({.gpus = 6, .wiring = pcie, .first_socket = 4}, "");
  expect_accused({.hosts = 2, .gpus = 4, .wiring = pcie, .first_socket = 3}, "");
  EXPECT_EQ(accused_by(with_hardware({.gpus = 4, .wiring = pcie, .first_socket = 3})), "");
}

TEST(RealFabrics, GpusThatAreFarFromTheirCardOnEveryHostAreNoFault) {
  for (const bool receiving_too : {false, true}) {
    bench::PairTimes times = MadeUpFabric{.hosts = 4}.times();
    for (bench::PairTime& link : times.links) {
      if (times.crosses_hosts(link) && (link.sender % 8 > 3 || (receiving_too && link.receiver % 8 > 3)))
        link.time_us *= 2;
    }
    EXPECT_EQ(accused_by(judge_pairs(times, kSlowOnOwnGpus)), "") << receiving_too;
  }
}

TEST(RealFabrics, SlowRailAndSlowUplinkAreOneFindingEach) {
  EXPECT_THAT(transformed(from_times({.hosts = 4, .slow_cards = {3, 11, 19, 27}}).findings,
                          [](const Finding& finding) { return describe(finding).summary; }),
              testing::ElementsAre(testing::StartsWith("The rail of GPU 3 is slow")));
  const PairVerdict verdict = from_times({.hosts = 8, .gpus = 4, .leaf = 6});
  EXPECT_EQ(verdict.findings.size(), 1);
  EXPECT_THAT(verdict.findings.at(0).suspect_hosts, testing::ElementsAre("n6", "n7"));
}

TEST(RealFabrics, OnAnyClusterHealthGivesNothingAndOneFaultItsCulprit) {
  const char* chosen = std::getenv("COLLSIGHT_TEST_CLUSTERS");
  for (unsigned seed = 1; seed <= to_number<unsigned>(chosen == nullptr ? "" : chosen).value_or(40); ++seed) {
    std::mt19937 random(seed);
    const auto one_of = [&random](std::vector<int> choices) { return choices[random() % choices.size()]; };
    const auto wiring = static_cast<HostWiring>(random() % 4);
    MadeUpFabric fabric{.hosts = one_of({4, 5, 6, 8, 12}),
                        .gpus = wiring == cube_mesh ? 8 : one_of({2, 4, 4, 6, 8, 8}),
                        .wiring = wiring,
                        .pxn = random() % 3 > 0,
                        .noise = one_of({1, 5, 10}) / 100.0,
                        .seed = seed};
    fabric.gpus_on_a_card = fabric.gpus > 2 ? one_of({1, 1, 2, fabric.gpus / 2}) : 1;
    const int layout = one_of({0, 0, 1, 2});
    if (layout == 1 && fabric.hosts >= 8) (wiring == nvswitch ? fabric.rack : fabric.leaf) = 4;
    fabric.far_socket_is_slower = layout == 2;
    expect_accused(fabric, "");

    const auto rank = static_cast<int>(random() % fabric.ranks());
    std::string culprit = fmt::format("n{}", rank / fabric.gpus);
    const int fault = one_of({0, 0, 1, 2});
    if (fault == 0) {
      fabric.slow_cards = {fabric.card_of(rank)};
      for (int user = 0; user < fabric.gpus_on_a_card; ++user)
        culprit += fmt::format(" {}", fabric.card_of(rank) + user);
    } else if (fault == 1 || fabric.gpus == 2) {
      fabric.slow_hosts = {rank / fabric.gpus};
    } else {
      fabric.slow_gpus = {rank};
      culprit += fmt::format(" {}", rank);
    }
    expect_accused(fabric, culprit);
  }
}

TEST(RealFabrics, AnyTimesAtAllAreJudgedAndEverySlowLinkHasAFinding) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 300; ++trial) {
    bench::PairTimes times{.size = 1};
    const auto ranks = 1 + random() % 12;
    for (std::size_t rank = 0; rank < ranks; ++rank)
      times.hosts.push_back(std::to_string(random() % (1 + trial % 6)));
    for (auto links = random() % 150; links > 0; --links) {
      times.links.push_back(
          {static_cast<int>(random() % ranks), static_cast<int>(random() % ranks),
           std::pow(10.0, static_cast<double>(random() % (trial % 2 == 0 ? 4 : 600)) - (trial % 2) * 300),
           1});
    }
    const PairVerdict verdict = judge_pairs(times, kSlowOnOwnGpus);
    EXPECT_EQ(verdict.findings.empty(), std::ranges::none_of(verdict.links, &JudgedLink::slow));
  }
}

}  // namespace
}  // namespace collsight::test
