#include "import/cluster_log.hpp"
#include "model/measurements_file.hpp"

namespace collsight::test {
namespace {

using ExpectedSpeeds = Imported;

const std::vector<std::string> kTwoHosts{"node-a", "node-b"};

/// `rate` is in Mb/s, or 0 for a log that does not give it.
auto over_cards(int cards, int rate, const std::string& direct = "/GDRDMA") {
  return [=](const std::string&) {
    std::vector<std::string> messages{"Using network IB",
                                      "Channel 00/0 : 0[0] -> 8[0] [send] via NET/IB/0" + direct};
    std::string list = "NET/IB : Using";
    for (int card = 0; card < cards; ++card) {
      list += fmt::format(" [{0}]mlx5_{0}:1/IB", card);
      if (rate > 0)
        messages.push_back(fmt::format(
            "NET/IB: [{0}] mlx5_{0}:uverbs{0}:1/IB provider=Mlx5 speed={1} context=0x1", card, rate));
    }
    messages.push_back(list + " [RO]; OOB eth0:192.0.2.1<0>");
    return messages;
  };
}

TEST_F(ExpectedSpeeds, AHostFarBelowItsKindIsTooSlow) {
  const json verdict = why_of(ClusterLog{.gbps = 212}.text());
  ASSERT_THAT(findings_in(verdict), ElementsAre("too_slow"));
  EXPECT_THAT(verdict["findings"][0]["summary"], HasSubstr("212 GB/s, 46% of what such hosts reach"));
  EXPECT_THAT(verdict["findings"][0]["details"]["source"], HasSubstr("azurehpc"));
  EXPECT_THAT(run("report a.log -o -").out, HasSubstr("Finding: too slow"));
}

TEST_F(ExpectedSpeeds, SoundHostsOfEachKindReachWhatIsExpected) {
  const std::vector<ClusterLog> sound{
      {.gbps = 365},
      {.gbps = 348, .collective = Collective::all_to_all},
      {.gbps = 360, .gpu = "NVIDIA H200", .collective = Collective::all_gather},
      {.gbps = 231, .gpu = "A100-SXM4-40GB"},
      {.gbps = 164, .gpu = "NVIDIA H800"},
      {.gbps = 680, .gpu = "NVIDIA B200"},
      {.gbps = 48, .gpus = 2, .gpu = "AMD Instinct MI300X"},
      {.gbps = 19, .gpus = 4, .gpu = "NVIDIA H200 NVL"},
      {.hosts = kTwoHosts, .gbps = 48, .gpus = 1},
      {.hosts = kTwoHosts, .gbps = 92, .collective = Collective::all_to_all},
      {.hosts = kTwoHosts, .gbps = 23, .messages = over_cards(1, 200'000)}};
  for (const ClusterLog& log : sound) {
    const json verdict = why_of(log.text());
    EXPECT_EQ(verdict["verdict"], "healthy") << log.text();
    EXPECT_EQ(verdict["expected"][0]["standing"], "as_expected") << log.text();
  }
}

TEST_F(ExpectedSpeeds, ASpeedThatOnlyPoorerHostsExplainIsNeitherFaultNorHealth) {
  for (const ClusterLog& log :
       {ClusterLog{.hosts = kTwoHosts, .gbps = 90}, ClusterLog{.hosts = kTwoHosts, .gbps = 11.6},
        ClusterLog{.gbps = 76, .gpus = 2, .gpu = "NVIDIA A100-SXM4-40GB"}}) {
    const json verdict = why_of(log.text());
    EXPECT_EQ(verdict["verdict"], "undecided");
    EXPECT_THAT(verdict["notes"].dump(), HasSubstr("of what such hosts reach"));
  }
}

TEST_F(ExpectedSpeeds, OlderHostsThatJustFillPortsOf25GigabitsAreNotCalledSlow) {
  const auto standing = [this](ClusterLog log, const char* gpu = "NVIDIA A100-SXM4-80GB") {
    log.hosts = kTwoHosts;
    log.gpu = gpu;
    return why_of(log.text())["expected"][0]["standing"];
  };
  EXPECT_EQ(standing({.gbps = 5.6}), "in_doubt");
  EXPECT_EQ(standing({.gbps = 2.8}), "in_doubt");
  EXPECT_EQ(standing({.gbps = 5.6, .messages = over_cards(2, 0)}), "in_doubt");
  EXPECT_EQ(standing({.gbps = 5.6, .messages = over_cards(2, 25'000)}), "as_expected");
  EXPECT_EQ(standing({.gbps = 5.6, .messages = over_cards(2, 200'000)}), "too_slow");
  EXPECT_EQ(standing({.gbps = 5.6, .messages = over_cards(8, 0)}), "too_slow");
  EXPECT_EQ(standing({.gbps = 1.5}), "too_slow");
  EXPECT_EQ(standing({.gbps = 5.6}, "NVIDIA H100 80GB HBM3"), "too_slow");
}

TEST_F(ExpectedSpeeds, TheCardsInTheLogSettleIt) {
  const auto standing = [this](double gbps, int cards, int rate) {
    return why_of(ClusterLog{.hosts = kTwoHosts, .gbps = gbps, .messages = over_cards(cards, rate)}
                      .text())["expected"][0]["standing"];
  };
  EXPECT_EQ(standing(90, 8, 400'000), "too_slow");
  EXPECT_EQ(standing(90, 8, 100'000), "as_expected");
  EXPECT_EQ(standing(90, 2, 0), "as_expected");
  EXPECT_EQ(standing(45, 8, 0), "too_slow");
  const auto with_one_faster = [](const std::string& host) {
    std::vector<std::string> messages = over_cards(8, 200'000)(host);
    messages.emplace_back("NET/IB : Made virtual device [8] name=mlx5_8 speed=400000 ndevs=1");
    return messages;
  };
  EXPECT_THAT(
      findings_in(why_of(ClusterLog{.hosts = kTwoHosts, .gbps = 44, .messages = with_one_faster}.text())),
      ElementsAre("too_slow"));
  EXPECT_EQ(why_of(ClusterLog{.hosts = kTwoHosts, .gbps = 5}.text())["expected"][0]["standing"], "too_slow");
}

TEST_F(ExpectedSpeeds, WhatCannotBeJudgedIsSaid) {
  const auto says = [this](const std::string& log) {
    scratch.write("a.log", log);
    const Outcome outcome = run("why a.log");
    EXPECT_EQ(outcome.status, 0) << outcome.out;
    EXPECT_THAT(outcome.out, HasSubstr("their speed was not judged"));
    return why("a.log")["notes"].dump();
  };
  EXPECT_THAT(says(ClusterLog{.gbps = 3, .gpu = "NVIDIA X900"}.text()),
              HasSubstr("8 × NVIDIA X900 on 1 host is unknown"));
  EXPECT_THAT(says(ClusterLog{.gbps = 3, .gpu = ""}.text()), HasSubstr("no GPU is named"));
  EXPECT_THAT(says(ClusterLog{.hosts = kTwoHosts, .gbps = 1, .gpu = "NVIDIA L40S"}.text()),
              HasSubstr("network between"));
  EXPECT_THAT(says(ClusterLog{.gbps = 300, .largest = 1 << 20}.text()), HasSubstr("too small"));
  EXPECT_THAT(
      findings_in(why_of("NCCL_BUFFSIZE=8388608 ./all_reduce_perf\n" + ClusterLog{.gbps = 100}.text())),
      ElementsAre("too_slow"));
  EXPECT_THAT(says("NCCL_PROTO=LL ./all_reduce_perf\n" + ClusterLog{.gbps = 100}.text()),
              HasSubstr("NCCL_PROTO holds it back"));
}

TEST_F(ExpectedSpeeds, TheCauseThatShowsIsOneFindingWithTheSpeed) {
  const json indirect =
      why_of(ClusterLog{.hosts = kTwoHosts, .gbps = 60, .messages = over_cards(8, 0, "")}.text());
  ASSERT_THAT(findings_in(indirect), ElementsAre("no_gpudirect"));
  EXPECT_EQ(indirect["findings"][0]["host"], nullptr);
  EXPECT_THAT(indirect["findings"][0]["evidence"].dump(), HasSubstr("of what such hosts reach"));

  const auto on_one = [](const std::string& host) {
    return over_cards(8, 0, host == "node-b" ? "" : "/GDRDMA(PCI)")(host);
  };
  EXPECT_EQ(
      why_of(ClusterLog{.hosts = kTwoHosts, .gbps = 60, .messages = on_one}.text())["findings"][0]["host"],
      "node-b");

  const auto sockets = [](const std::string&) { return std::vector<std::string>{"Using network Socket"}; };
  const json fallback = why_of(ClusterLog{.hosts = kTwoHosts, .gbps = 2, .messages = sockets}.text());
  ASSERT_THAT(findings_in(fallback), ElementsAre("transport_fallback"));
  EXPECT_EQ(fallback["findings"][0]["details"]["related"][0]["cause"], "too_slow");
}

TEST_F(ExpectedSpeeds, NoGpuDirectIsNoFaultWhereItCostsNothingOrCannotBeHad) {
  for (const ClusterLog& log :
       {ClusterLog{.hosts = kTwoHosts, .gbps = 11.5, .gpus = 1, .messages = over_cards(1, 100'000, "")},
        ClusterLog{.hosts = kTwoHosts,
        .gbps = 4,
        .gpu = "NVIDIA GeForce RTX 4090",
        .messages = over_cards(1, 0, "")}}) {
    const json verdict = why_of(log.text());
    EXPECT_THAT(findings_in(verdict), IsEmpty());
    EXPECT_THAT(verdict["notes"].dump(), HasSubstr("without GPUDirect"));
  }
}

TEST_F(ExpectedSpeeds, CluesInTheLogAreNamed) {
  const auto evidence = [this](const std::string& gpu, double gbps, std::vector<std::string> messages) {
    return why_of(
               ClusterLog{.gbps = gbps, .gpu = gpu, .messages = [&](const std::string&) { return messages; }}
                   .text())["findings"][0]["evidence"]
        .dump();
  };
  EXPECT_THAT(evidence("NVIDIA H200", 20, {"NCCL_TOPO_FILE set by environment to /opt/other.xml"}),
              HasSubstr("topology file /opt/other.xml"));
  EXPECT_THAT(evidence("NVIDIA H200", 20, {"Channel 00 : 0[0] -> 1[1] via SHM/direct/direct"}),
              HasSubstr("through the host"));
  EXPECT_THAT(evidence("NVIDIA L40S", 5,
                       {"Using network IB", "+ PCI[24.0] - GPU/0-1b000 (0)", "+ PCI[6.0] - GPU/0-2b000 (1)"}),
              HasSubstr("narrow PCIe link: 6 GB/s"));
}

TEST_F(ExpectedSpeeds, OwnRanksAreHeldAgainstTheirLinks) {
  const auto judge = [this](double gbps, int hosts, const std::function<void(int, RankHardware&)>& change,
                            double model = 0) {
    constexpr Bytes kSize = Bytes{1} << 30U;
    Measurements measurements{.setup = {{"backend", "nccl"}, {"gpu", "NVIDIA X900"}}};
    for (int rank = 0; rank < 4 * hosts; ++rank) {
      RankHardware hardware{
          .nvlinks = 18,
          .nvlink_gbps = 450,
          .nvswitch = true,
          .pcie = PcieLink{5, 16, 5, 16},
          .port = NetworkPort{fmt::format("mlx5_{}", rank % 4), 50, PcieLink{5, 16, 5, 16}}};
      change(rank, hardware);
      measurements.locations.push_back({fmt::format("node-{}", rank / 4), rank, rank % 4,
                                        fmt::format("0000:{}b:00.0", rank % 4), "NVIDIA X900", hardware});
    }
    for (const Bytes size : {kSize / 4, kSize}) {
      const double us_at_1 = bus_gbps(Collective::all_reduce, 4 * hosts, size, 1);
      Series& series = measurements.series.emplace_back(
          Series{.size = size, .ranks = 4 * hosts, .wrong = 0, .times_us = {us_at_1 / gbps}});
      if (model > 0) series.model_us = us_at_1 / model;
    }
    write_measurements(scratch.path() / "own.jsonl", measurements);
    return why("own.jsonl");
  };
  const auto sound = [](int, RankHardware&) {};
  EXPECT_EQ(judge(350, 1, sound)["verdict"], "healthy");
  EXPECT_EQ(judge(150, 1, sound)["findings"][0]["details"]["basis"], "nvlink");
  EXPECT_EQ(judge(190, 2, sound)["verdict"], "healthy");
  EXPECT_EQ(judge(50, 2, sound)["findings"][0]["details"]["basis"], "cards");

  const json narrow = judge(
      100, 2, [](int rank, RankHardware& own) { own.port->pcie->lanes = rank == 5 ? 8 : 16; })["findings"][0];
  EXPECT_EQ(narrow["host"], "node-1");
  EXPECT_THAT(narrow["evidence"].dump(), HasSubstr("mlx5_1 on node-1 has 8 of its 16 lanes"));
  const auto loses_links = [](int rank, RankHardware& own) {
    if (rank == 2) own = {.nvlinks = 12, .nvlinks_down = 6, .nvlink_gbps = 300, .nvswitch = true};
  };
  EXPECT_THAT(judge(225, 1, loses_links)["findings"][0]["evidence"].dump(), HasSubstr("12 of 18 NVLinks"));

  const auto on_pcie = [](int, RankHardware& own) { own = {.pcie = PcieLink{1, 16, 4, 16}}; };
  EXPECT_EQ(judge(5, 1, on_pcie)["verdict"], "undecided");
  EXPECT_EQ(judge(5, 1, on_pcie, 6)["verdict"], "healthy");
  EXPECT_EQ(judge(5, 1, on_pcie, 20)["findings"][0]["details"]["basis"], "nccl_model");
}

TEST_F(ExpectedSpeeds, ASiteAddsItsOwnFigures) {
  const auto with = [this](const std::string& table, const ClusterLog& log) {
    scratch.write("site.csv", table);
    scratch.write("a.log", log.text());
    return scratch.run("COLLSIGHT_SPEEDS=site.csv collsight why a.log");
  };
  const std::string table =
      "\xEF\xBB\xBFOur hosts\r\nGPU;Network;GPUs;busbw_gbps\r\nx900;none;8;100,5\r\n\r\nH100;RoCE;8;12\r\n";
  EXPECT_THAT(with(table, {.gbps = 50, .gpu = "NVIDIA X900"}).out,
              AllOf(HasSubstr("too slow: 50 GB/s, 50% of"), HasSubstr("site.csv:3")));
  EXPECT_THAT(with(table, {.hosts = kTwoHosts, .gbps = 11}).out,
              testing::StartsWith("Nothing wrong in 12 series."));
  EXPECT_EQ(with(table, {.gbps = 212}).status, 1);
  const Outcome refused = with("gpu,network,gpus,busbw_gbps\nH100,none,8,fast\n", {});
  EXPECT_EQ(refused.status, 2);
  EXPECT_THAT(refused.err, HasSubstr("site.csv:2: busbw_gbps is \"fast\""));
}

TEST_F(ExpectedSpeeds, ALastingStepDownIsADip) {
  const auto from_1_gib = [](double factor) {
    return [factor](Bytes size) { return size >= Bytes{1} << 30U ? factor : 1; };
  };
  const json verdict = why_of(ClusterLog{.factor = from_1_gib(1.33)}.text());
  ASSERT_THAT(findings_in(verdict), ElementsAre("dip"));
  EXPECT_THAT(verdict["findings"][0]["summary"], HasSubstr("less bandwidth from 1 GiB on"));
  EXPECT_THAT(findings_in(why_of(ClusterLog{.factor = from_1_gib(1.12)}.text())), IsEmpty());
  EXPECT_THAT(
      findings_in(
          why_of(ClusterLog{.factor = [](Bytes size) { return size == Bytes{1} << 30U ? 1.33 : 1; }}.text())),
      IsEmpty());
}

TEST_F(ExpectedSpeeds, CopiesWithoutMpiAreAnErrorAndRunsInTurnAreNot) {
  const auto alone = [](const std::string& host, const std::string& pid) {
    return replaced(
        replaced(ClusterLog{.hosts = {host}, .gbps = 320, .gpus = 2}.text(), "Pid 70", "Pid " + pid),
        "Pid 71", "Pid " + pid);
  };
  const std::string one = alone("node-a", "7");
  const std::string other = alone("node-b", "8");
  const std::size_t list = one.find("#  Rank");
  const std::size_t header = one.find("#  size");
  for (const std::string& log :
       {"mpirun -np 2 -H node-a,node-b ./all_reduce_perf -g 2\n" + one + other,
        one.substr(0, list) + other.substr(0, list) + one.substr(list) + other.substr(list),
        one.substr(0, header) + other + one.substr(header)}) {
    const json verdict = why_of(log);
    ASSERT_THAT(findings_in(verdict), ElementsAre("error")) << log;
    EXPECT_THAT(verdict["findings"][0]["summary"],
                HasSubstr("2 separate jobs of 2 ranks: it was built without MPI"));
  }
  EXPECT_EQ(why_of(one + other)["verdict"], "healthy");
  EXPECT_THAT(why_of(one.substr(0, header) + alone("node-a", "9")).dump(), Not(HasSubstr("without MPI")));
}

TEST_F(ExpectedSpeeds, TwoMachinesInOneFileKeepTheirOwnSetups) {
  const std::string log =
      "Fri Mar  6 04:00:00 PM UTC 2026\n" + ClusterLog{.gbps = 230, .gpu = "NVIDIA A100-SXM4-40GB"}.text() +
      "2026-03-07T01:02:03 next\n" + ClusterLog{.hosts = {"other"}, .gbps = 340, .gpu = ""}.text();
  const json speeds = why_of(log)["expected"];
  ASSERT_EQ(speeds.size(), 2);
  EXPECT_NEAR(speeds[0]["busbw_gbps"], 230, 1);
  EXPECT_EQ(speeds[1]["gpu"], nullptr);
  const json samples = rows("a.log");
  const auto origin = [](const json& row) {
    return json{row["hosts"], row["date"], row["file"], row["gpu"]};
  };
  EXPECT_EQ(origin(samples.front()),
            (json{"node-a", "2026-03-06 16:00:00", "a.log", "NVIDIA A100-SXM4-40GB"}));
  EXPECT_EQ(origin(samples.back()), (json{"other", "2026-03-07 01:02:03", "a.log", nullptr}));
  EXPECT_THAT(run("report a.log -o -").out, HasSubstr("all_reduce, unnamed GPU"));
}

}  // namespace
}  // namespace collsight::test
