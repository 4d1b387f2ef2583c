#include "analysis/diagnose/diagnosed.hpp"

namespace collsight::test {
namespace {

Trace healthy_trace() {
  const Scratch scratch;
  write_synthetic(scratch.path(), {});
  return read_recording(scratch.path());
}

TEST(Settings, TheRankThatDiffersIsNamed) {
  Trace trace = healthy_trace();
  for (Rank& rank : trace.ranks) rank.settings = {{"NCCL_ALGO", rank.rank == 0 ? "Tree" : "Ring"}};
  const Diagnosis diagnosis = diagnose(trace);
  EXPECT_EQ(culprits(diagnosis), "settings_differ 0");
  EXPECT_THAT(words_of(diagnosis), HasSubstr("NCCL_ALGO is \"Tree\" on rank 0, and \"Ring\" on ranks 1-3."));
}

TEST(Settings, AllThatDifferAreAccusedAndNoOneOfThemAlone) {
  Trace trace = healthy_trace();
  for (const int rank : {2, 3}) trace.ranks[rank].settings = {{"NCCL_ALGO", "Tree"}};
  const Finding finding = diagnose(trace).findings.at(0);
  EXPECT_THAT(finding.ranks, testing::ElementsAre(2, 3));
  EXPECT_EQ(finding.rank(), std::nullopt);
}

TEST(Settings, AHostsOwnDevicesAndLogsMayDiffer) {
  Trace trace = healthy_trace();
  trace.ranks[1].settings = {{"NCCL_HOSTID", "a"},
                             {"NCCL_DEBUG", "INFO"},
                             {"NCCL_IB_HCA", "mlx5_1"},
                             {"NCCL_TOPO_FILE", "b"},
                             {"nccl_version", "2.28.9"}};
  EXPECT_EQ(culprits(diagnose(trace)), "healthy");
}

TEST(Transport, SocketsAreAFindingOnlyBesideAnActivePort) {
  for (const auto& [transport, state, expected] :
       {std::tuple("socket", "active", "transport_fallback 2"), std::tuple("socket", "down", "healthy"),
        std::tuple("ib", "active", "healthy")}) {
    Trace trace = healthy_trace();
    trace.ranks[2].readings = {
        {0s, {{"kind", "net"}, {"transport", transport}}},
        {0s, {{"kind", "ib_port"}, {"device", "mlx5_0"}, {"port", "1"}, {"state", state}}}};
    EXPECT_EQ(culprits(diagnose(trace)), expected);
  }
}

TEST(Transport, SocketsAfterANetPluginFailedAreSeenByTheirThreadsOrByIdleEfaPorts) {
  const auto on_efa = [](const char* sent, Nanos goes_on_for, const char* thread) {
    Trace trace = healthy_trace();
    Rank& rank = trace.ranks[2];
    rank.readings = {{0s, {{"kind", "net"}, {"plugin", "libnccl-net-ofi.so"}}},
                     {0s,
                      {{"kind", "ib_port"},
                       {"device", "rdmap79s0"},
                       {"port", "1"},
                       {"state", "active"},
                       {"link_layer", "Unknown"},
                       {"sent", sent}}}};
    rank.threads.push_back({.id = 7, .role = thread});
    rank.last_seen += goes_on_for;
    return diagnose(trace);
  };
  EXPECT_EQ(culprits(on_efa("yes", 10s, "service")), "healthy");
  EXPECT_EQ(culprits(on_efa("no", 0s, "service")), "healthy") << "the ports were not read again";
  EXPECT_EQ(culprits(on_efa("no", 10s, "service")), "transport_fallback 2");
  const Diagnosis diagnosis = on_efa("no", 0s, "socket_helper");
  EXPECT_EQ(culprits(diagnosis), "transport_fallback 2");
  EXPECT_THAT(words_of(diagnosis),
              testing::AllOf(HasSubstr("net plugin libnccl-net-ofi.so"), HasSubstr("fi_info")));
}

/// The job runs 1 MiB on four ranks as ring/simple, in 810 µs.
Diagnosis against_table(std::optional<double> ring_us, double tree_us, Bytes size = 1U << 20U,
                        int ranks = 4) {
  Measurements table;
  const auto add = [&](Algorithm algorithm, double us) {
    table.series.push_back({.size = size,
                            .ranks = ranks,
                            .algorithm = algorithm,
                            .protocol = Protocol::simple,
                            .times_us = {us * 0.99, us, us * 1.01}});
  };
  add(Algorithm::tree, tree_us);
  if (ring_us) add(Algorithm::ring, *ring_us);
  return diagnose(healthy_trace(), {.table = &table});
}

TEST(Algorithms, ABetterOneInTheTableIsAFindingWithItsGain) {
  const Diagnosis diagnosis = against_table(800, 400);
  ASSERT_EQ(culprits(diagnosis), "poor_algorithm");
  EXPECT_NEAR(to_us(diagnosis.findings[0].lost.value_or(Nanos{})), 99 * 405, 2000);
  EXPECT_THAT(describe(diagnosis.findings[0]).advice, HasSubstr("tree/simple"));
  EXPECT_EQ(culprits(against_table(std::nullopt, 400)), "poor_algorithm");
}

TEST(Algorithms, ANearTieOrAnotherSizeOrGroupIsNoFinding) {
  EXPECT_EQ(culprits(against_table(400, 390)), "healthy");
  EXPECT_EQ(culprits(against_table(800, 400, 1U << 16U)), "healthy");
  EXPECT_EQ(culprits(against_table(800, 400, 1U << 20U, 8)), "healthy");
}

}  // namespace
}  // namespace collsight::test
