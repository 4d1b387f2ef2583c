// `check`, `why` and `report` give a run the same verdict, however they come to its folder.
#include "workflows/check/rig.hpp"

namespace collsight::test {
namespace {

using nlohmann::json;

struct Planted {
  const char* name;
  const char* options;
  const char* culprit;
};

class OneVerdict : public Rig, public testing::WithParamInterface<Planted> {
 protected:
  [[nodiscard]] json why(const std::string& arguments) const {
    return json::parse(run("collsight why --json " + arguments).out);
  }
};

TEST_P(OneVerdict, HoldsForTheFolderItsParentAndAMovedCopy) {
  const Outcome outcome = run(
      std::string("collsight check --ranks 2 --collectives all_reduce -e 4K --json ") + GetParam().options);
  ASSERT_EQ(outcome.status, 1) << outcome;
  const json checked = json::parse(outcome.out);
  for (const char* path : {"collsight-runs/*", "collsight-runs"}) {
    for (const char* key : {"verdict", "findings", "notes"})
      EXPECT_EQ(why(path).at(key), checked.at(key)) << path;
    EXPECT_THAT(run(std::string("collsight report -o - ") + path).out,
                HasSubstr(checked["findings"][0].at("summary").get<std::string>()));
  }

  ASSERT_EQ(run("mv collsight-runs/* run").status, 0);
  EXPECT_EQ(culprit(), GetParam().culprit);
  const json& host = checked["findings"][0].at("host");
  EXPECT_EQ(host.is_null(), checked["findings"][0].at("rank").is_null());
  if (!host.is_null()) {
    EXPECT_EQ(run("collsight why run --suspect-hosts").out, host.get<std::string>() + "\n");
  }
  // It is judged from facts, not from the words that were printed.
  ASSERT_EQ(run("rm run/verdict.json").status, 0);
  EXPECT_EQ(why("run")["findings"][0].at("summary"), checked["findings"][0].at("summary"));
}

INSTANTIATE_TEST_SUITE_P(Faults, OneVerdict,
                         testing::Values(Planted{"WrongData", "--inject wrong-data=1", "wrong_data 1"},
                                         Planted{"Hang", "--inject hang=1 --timeout 2", "hang 1"},
                                         Planted{"DeadRank", "--inject dead-rank=1", "dead_rank 1"}),
                         [](const auto& each) { return each.param.name; });

using OneVerdictOnSpeed = Rig;

TEST_F(OneVerdictOnSpeed, StandsAfterTheBaselineIsGone) {
  scratch.write("quick.jsonl", R"({"schema":"collsight.measurements/1","setup":{}}
{"collective":"all_reduce","size_bytes":64,"type":"float32","ranks":2,"in_place":false,"times_us":[0.1,0.1,0.1,0.1,0.1,0.1]}
)");
  ASSERT_EQ(run("collsight check -o run --ranks 2 --collectives all_reduce -e 64 --no-pairwise --baseline "
                "quick.jsonl --min-busbw 900")
                .status,
            1);
  const json findings = json::parse(run("rm quick.jsonl; collsight why run --json").out).at("findings");
  EXPECT_EQ(findings, verdict().at("findings"));
  ASSERT_GE(findings.size(), 2);
  EXPECT_EQ(findings[findings.size() - 2]["details"]["misses"][0].at("least_gbps"), 900);
  EXPECT_EQ(findings.back()["details"].at("slower_sizes"), 1);
}

/// Each archive has five folders of `check --ranks 2 --collectives all_reduce -e 4K` on MPI, without their
/// reports and the socket probe's segments. Those of 0.1 have no facts.json.
class StoredFolders : public Rig, public testing::WithParamInterface<const char*> {
 protected:
  void SetUp() override {
    ASSERT_EQ(
        run(std::string("mkdir runs && tar xf $SOURCE/tests/fixtures/") + GetParam() + " -C runs").status, 0);
  }

  /// All but the advice, which names the folder.
  static json gist(json verdict) {
    json findings = json::array();
    for (json& each : verdict.at("findings"))
      findings.push_back({each["cause"], each["rank"], each["summary"], each["evidence"]});
    return {verdict["verdict"], findings};
  }
};

TEST_P(StoredFolders, GiveTheVerdictThatTheirCheckGave) {
  for (const std::string folder :
       {"runs/healthy", "runs/wrong-data", "runs/hang", "runs/dead-rank", "runs/too-slow"}) {
    const json stored = json::parse(scratch.read(folder + "/verdict.json"));
    const json judged = json::parse(run("collsight why --json " + folder).out);
    EXPECT_EQ(gist(judged), gist(stored)) << folder;
    EXPECT_EQ(judged.at("notes"), stored.at("notes")) << folder;
    const json in_parent =
        json::parse(run("rm -rf one; mkdir one; cp -r " + folder + " one; collsight why --json one").out);
    EXPECT_EQ(gist(in_parent), gist(stored)) << folder;
    const json without_recording = json::parse(run("rm -r one/*/recording; collsight why --json one/*").out);
    EXPECT_EQ(gist(without_recording), gist(stored)) << folder;
  }
  EXPECT_EQ(run("collsight why runs/hang --suspect-hosts").out, "vm\n");
}

TEST_P(StoredFolders, AFailedCheckAmongSeveralPathsIsNotPassedOver) {
  const Outcome outcome = run("collsight why runs/healthy runs/hang");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.out, testing::AllOf(testing::StartsWith("Rank 1 (vm) hangs"), HasSubstr("runs/hang")));
}

TEST_P(StoredFolders, GiveTheirFindingsWhateverElseIsGivenOrGone) {
  const auto causes = [this](const std::string& command) {
    std::string all;
    for (const json verdict = json::parse(run(command).out); const json& each : verdict.at("findings"))
      all += each.at("cause").get<std::string>() + " " + each.at("rank").dump() + ";";
    return all;
  };
  ASSERT_EQ(run("mkdir job; tar xf $SOURCE/tests/fixtures/ddp-healthy.tar.gz -C job").status, 0);
  scratch.write("a.log", "gpu1:123:123 [0] NCCL INFO Using network IB\n");
  for (const std::string name : {"healthy", "wrong-data", "hang", "dead-rank", "too-slow"}) {
    ASSERT_EQ(run("rm -rf c; cp -r runs/" + name + " c").status, 0);
    const std::string alone = causes("collsight why --json c");
    for (const std::string paths : {"c/*", "c/recording/ c/measurements.jsonl", "c c/recording", "c a.log",
                                    "runs/healthy c runs/healthy/recording", "job c", "c --follow"})
      EXPECT_EQ(causes("collsight why --json " + paths), alone) << name << ": " << paths;
    EXPECT_EQ(causes("echo { >c/facts.json; collsight why --json c"), alone) << name;
    EXPECT_EQ(causes("rm c/measurements.jsonl; collsight why --json c"), alone) << name;
    EXPECT_EQ(causes("mkdir -p p; rm -rf p/c; mv c p; collsight why --json p"), alone) << name;
  }
}

TEST_P(StoredFolders, WhatWasLeftOutIsNamedAndNotCleared) {
  ASSERT_EQ(run("mkdir job p; tar xf $SOURCE/tests/fixtures/ddp-healthy.tar.gz -C job; cp -r runs/healthy p;"
                "cp runs/wrong-data/measurements.jsonl p/other.jsonl")
                .status,
            0);
  EXPECT_THAT(run("collsight why p/healthy runs/healthy").out, HasSubstr("Absolute speed was not judged"));
  EXPECT_THAT(run("collsight why p").out, HasSubstr("p/other.jsonl"));
  for (const std::string paths : {"job p/other.jsonl", "p p/other.jsonl"})
    EXPECT_THAT(run("collsight why " + paths).out, testing::StartsWith("Cannot tell")) << paths;
}

TEST_P(StoredFolders, ACheckThatHungOrDiedFailsAComparison) {
  const std::string compare = "collsight compare --fail-on-regression 1e6 runs/healthy runs/";
  EXPECT_EQ(run(compare + "too-slow").status, 0);
  for (const char* name : {"hang", "dead-rank"}) {
    const Outcome outcome = run(compare + name);
    EXPECT_EQ(outcome.status, 1) << name;
    EXPECT_THAT(outcome.out, HasSubstr("Rank 1 (vm)")) << name;
  }
}

TEST_P(StoredFolders, TheRecordingAloneSaysThatThereIsMore) {
  EXPECT_THAT(run("collsight why runs/wrong-data/recording").out, HasSubstr("only the recording of a check"));
}

INSTANTIATE_TEST_SUITE_P(Versions, StoredFolders,
                         testing::Values("check-folders-0.1.tar.xz", "check-folders-facts-1.tar.xz"));

}  // namespace
}  // namespace collsight::test
