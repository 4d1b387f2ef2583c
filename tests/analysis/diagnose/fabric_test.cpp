// Slow cards and ports, on recordings of networks that are not at hand.
#include <functional>
#include <random>

#include "analysis/diagnose/diagnosed.hpp"

namespace collsight::test {
namespace {

using format::StepState;
using testing::ElementsAre;

/// In each round, every rank sends one step to each of its receivers.
struct Fabric {
  int ranks = 8;
  int ranks_per_host = 1;
  bool to_all = false;  ///< To every rank of the other hosts, by PXN. Otherwise to the next rank.
  /// How many times the usual time a step takes from one rank's card to another's.
  std::function<double(int from, int to, int round)> pace = [](int, int, int) { return 1.0; };
  int late_rank = -1;  ///< Sends to it stay on the wire until it comes, as under libfabric.
  Nanos wire = 4ms;

  [[nodiscard]] std::string host(int rank) const { return "node-" + std::to_string(rank / ranks_per_host); }
  [[nodiscard]] bool sends(int from, int to) const {
    return to_all ? host(from) != host(to) : to == (from + 1) % ranks;
  }

  [[nodiscard]] Trace trace() const {
    const Scratch scratch;
    std::deque<SegmentBuilder> builders;
    for (int rank = 0; rank < ranks; ++rank) {
      builders
          .emplace_back(scratch.path(), rank, ranks, format::Fields{{"host", host(rank)}, {"clock", "one"}})
          .communicator(0xa, rank, ranks, ranks / ranks_per_host);
    }
    constexpr int kRounds = 30;
    for (int round = 0; round < kRounds; ++round) add_round(builders, round, (round + 1) * 50ms);
    for (SegmentBuilder& builder : builders) builder.finish((kRounds + 1) * 50ms, WriterState::closed);
    return read_recording(scratch.path());
  }

  void add_round(std::deque<SegmentBuilder>& builders, int round, Nanos begin) const {
    const auto arrival = [&](int rank) { return begin + (rank == late_rank ? 20ms : 0ms); };
    std::vector<std::uint32_t> ops;
    for (int rank = 0; rank < ranks; ++rank) {
      ops.push_back(builders[rank].enqueue(arrival(rank) - 3ms, all_reduce(1)));
      builders[rank].start(arrival(rank), ops.back());
      builders[rank].end(begin + 40ms, ops.back());
    }
    const auto add_transfer = [&](int proxy, format::TransferRecord what, Nanos posted, Nanos done) {
      SegmentBuilder& builder = builders[proxy];
      const auto thread = static_cast<std::uint32_t>(200 + proxy);
      const auto step = [&](Nanos time, StepState state) {
        builder.add(time, format::SizedStep{{what.id, 0, static_cast<std::uint8_t>(state)}, 4096}, thread);
      };
      what.id = builder.next_id();
      builder.add(posted, what, thread);
      step(posted, StepState::wire);
      if (what.sends == 0) step(done, StepState::flush);
      step(done, StepState::done);
      builder.add(done, format::TransferEnd{what.id}, thread);
    };
    for (int pair = 0; pair < ranks * ranks; ++pair) {
      const int from = pair / ranks;
      const int to = pair % ranks;
      if (!sends(from, to)) continue;
      const int card = to_all ? from - from % ranks_per_host + to % ranks_per_host : from;
      const Nanos done = std::max(arrival(from), arrival(to)) + scaled(wire, pace(card, to, round));
      add_transfer(card, {0, ops[from], card == from ? 0 : 1000 + from, to, 1, 0, 1}, arrival(from), done);
      add_transfer(to, {0, ops[to], 0, from, 1, 0, 0}, arrival(to) - 3ms, done);
    }
  }
};

auto slow_from(int card, double ratio = 1.9) {
  return [=](int from, int /*to*/, int /*round*/) { return from == card ? ratio : 1; };
}

auto slow_both_ways(int card) {
  return [=](int from, int to, int /*round*/) { return to == card ? 2.1 : from == card ? 1.9 : 1; };
}

std::string culprits_on(const Fabric& fabric) { return culprits(diagnose(fabric.trace())); }

TEST(Fabrics, ALinkAtHalfSpeedIsFound) {
  EXPECT_EQ(culprits_on({}), "healthy");
  EXPECT_EQ(culprits_on({.pace = slow_from(2)}), "slow_link 2>3");
  EXPECT_EQ(culprits_on({.ranks = 4, .pace = slow_from(2, 1.6)}), "slow_link 2>3");
  EXPECT_EQ(culprits_on({.pace = slow_from(2, 1.3)}), "healthy");
}

TEST(Fabrics, HalfSpeedIsNoFindingAmongNoisyLinksOrNowAndThen) {
  std::mt19937 random(1);
  const auto noisy = [&random](int from, int, int) { return from == 2 ? 1.9 : random() % 4 == 0 ? 1.4 : 1; };
  EXPECT_EQ(culprits_on({.pace = noisy}), "healthy");
  const auto at_times = [](int from, int, int round) { return from == 2 && round % 3 != 0 ? 1.9 : 1; };
  EXPECT_EQ(culprits_on({.pace = at_times}), "healthy");
}

TEST(Fabrics, ASendThatWaitsForALateReceiverIsNoSlowLink) {
  EXPECT_EQ(culprits_on({.late_rank = 3}), "late_rank 3");
  EXPECT_EQ(culprits_on({.pace = slow_from(2, 3), .late_rank = 3}), "late_rank 3, slow_link 2>3");
}

TEST(Fabrics, ACardThatIsSlowBothWaysIsOneFindingAndItsSenderIsNotBlamed) {
  EXPECT_EQ(culprits_on({.pace = slow_both_ways(2)}), "slow_link 2>3");
}

TEST(Fabrics, UnderPxnTheCardThatCarriedTheDataIsBlamedOnce) {
  Fabric fabric{.ranks = 12, .ranks_per_host = 4, .to_all = true};
  const auto only_finding = [&fabric](const auto& pace) {
    fabric.pace = pace;
    const std::vector<Finding> findings = diagnose(fabric.trace()).findings;
    EXPECT_EQ(findings.size(), 1);
    EXPECT_THAT(findings.at(0).ranks, ElementsAre(6));
    return std::get<SlowLink>(findings.at(0).detail);
  };
  EXPECT_THAT(only_finding(slow_from(6)).carried, ElementsAre(4, 5, 7));
  EXPECT_FALSE(only_finding(slow_both_ways(6)).incoming);
  EXPECT_TRUE(only_finding([](int, int to, int) { return to == 6 ? 3 : 1; }).incoming);
}

format::Fields port_at(const std::string& device, int gbits, format::Fields more = {}) {
  more.merge(format::Fields{{"kind", "ib_port"},
                            {"device", device},
                            {"port", "1"},
                            {"state", "active"},
                            {"link_layer", "InfiniBand"},
                            {"rate", std::to_string(gbits) + " Gb/sec (4X)"}});
  return more;
}

/// Every host has two fast ports and one for storage, but rank 2's has `own`.
Trace with_ports(Trace trace, const std::vector<format::Fields>& own, const format::Fields& more = {}) {
  for (Rank& rank : trace.ranks) {
    const std::vector usual{port_at("mlx5_0", 400, more), port_at("mlx5_1", 400, more),
                            port_at("mlx5_2", 100, more)};
    for (const format::Fields& port : rank.host == trace.ranks[2].host ? own : usual)
      rank.readings.push_back({0s, port});
  }
  return trace;
}

class Ports : public testing::Test {
 protected:
  static Trace four_hosts() {
    const Scratch scratch;
    write_synthetic(scratch.path(), {.ranks_per_host = 1, .iterations = 20});
    return read_recording(scratch.path());
  }

  [[nodiscard]] std::string culprits_with(std::array<int, 3> gbits, const format::Fields& own = {},
                                          const format::Fields& others = {}) const {
    return culprits(diagnose(with_ports(healthy,
                                        {port_at("mlx5_0", gbits[0], own), port_at("mlx5_1", gbits[1], own),
                                         port_at("mlx5_2", gbits[2], own)},
                                        others)));
  }

  Trace healthy = four_hosts();
  const std::vector<format::Fields> one_at_half{port_at("mlx5_0", 400), port_at("mlx5_1", 200),
                                                port_at("mlx5_2", 100)};
};

TEST_F(Ports, OneBelowTheOtherHostsRateIsAFindingWithoutSteps) {
  const Diagnosis diagnosis = diagnose(with_ports(healthy, one_at_half));
  ASSERT_EQ(culprits(diagnosis), "slow_link 2");
  EXPECT_THAT(words_of(diagnosis), HasSubstr("On node-2, mlx5_1 port 1 runs at 200 Gb/s, against 400"));
  EXPECT_THAT(words_of(diagnosis), testing::Not(HasSubstr("mlx5_2")));
  EXPECT_THAT(diagnosis.findings[0].suspect_hosts, ElementsAre("node-2"));
}

TEST_F(Ports, StoragePortsAndOtherKindsOfCardAreNoFinding) {
  EXPECT_EQ(culprits_with({400, 400, 100}), "healthy");
  EXPECT_EQ(culprits_with({400, 400, 25}), "healthy");
  EXPECT_EQ(culprits_with({100, 400, 400}), "healthy") << "numbered differently";
  EXPECT_EQ(culprits_with({200, 200, 100}), "healthy") << "may be an older host";
  EXPECT_EQ(culprits_with({200, 200, 100}, {{"model", "MT4123"}}, {{"model", "MT4129"}}), "healthy");
  EXPECT_EQ(culprits_with({200, 200, 100}, {{"model", "MT4129"}}, {{"model", "MT4129"}}), "slow_link 2");
}

TEST_F(Ports, ThoseThatNcclDoesNotUseAreNoFinding) {
  EXPECT_EQ(culprits_with({400, 200, 100}, {{"open", "no"}}), "healthy");
  for (const auto& [chosen, expected] :
       {std::pair("=mlx5_0:1", "healthy"), std::pair("^mlx5_1", "healthy"), std::pair("mlx5", "slow_link 2"),
        std::pair("^=mlx5_2", "slow_link 2")}) {
    Trace trace = with_ports(healthy, one_at_half);
    for (Rank& rank : trace.ranks) rank.settings["NCCL_IB_HCA"] = chosen;
    EXPECT_EQ(culprits(diagnose(trace)), expected) << chosen;
  }
  Trace within_a_rack = with_ports(healthy, one_at_half);
  for (Communicator& comm : within_a_rack.communicators) comm.nodes = 1;
  EXPECT_EQ(culprits(diagnose(within_a_rack)), "healthy");
}

TEST_F(Ports, OneAtTheEndOfASlowLinkIsItsEvidenceAndTellsWhichEnd) {
  const Diagnosis diagnosis = diagnose(with_ports(Fabric{.pace = slow_from(1)}.trace(), one_at_half));
  ASSERT_EQ(culprits(diagnosis), "slow_link 2>1");
  EXPECT_THAT(words_of(diagnosis),
              testing::AllOf(HasSubstr("The link into rank 2"), HasSubstr("runs at 200 Gb/s")));
}

}  // namespace
}  // namespace collsight::test
