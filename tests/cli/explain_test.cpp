// On recordings of real NCCL.
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "support/shell.hpp"

namespace collsight::test {
namespace {

Outcome explain_fixture(const std::string& fixture, const std::string& arguments) {
  return Scratch().run("tar xf $SOURCE/tests/fixtures/" + fixture + ".tar.gz && collsight explain " +
                       fixture + " " + arguments);
}

TEST(Explain, TimesEveryStageFromTheCallToTheSocket) {
  const auto json =
      nlohmann::json::parse(explain_fixture("ddp-sockets", "--op all_reduce --rank 1 --json").out);
  std::map<std::string, nlohmann::json> stages;
  for (const nlohmann::json& stage : json.at("stages")) {
    stages[stage.at("stage")] = stage;
    EXPECT_TRUE(stage.at("start_us").is_number() && stage.at("duration_us").is_number()) << stage;
    EXPECT_EQ(stage.at("thread").is_number(), stage.at("runs_on") != "GPU") << stage;
  }
  double before = 0;
  for (const char* name : {"API call", "task queue", "group end", "plan", "kernel launch", "proxy operation",
                           "progress thread", "steps", "socket calls", "completion"}) {
    EXPECT_GE(stages.at(name)["start_us"], before) << name;
    before = stages[name]["start_us"];
  }
  EXPECT_TRUE(stages["plan"]["shares_time"]);
  EXPECT_NE(stages["API call"]["thread"], stages["steps"]["thread"]);
  EXPECT_EQ(stages["socket calls"]["thread"], stages["steps"]["thread"]);

  // In a ring all-reduce, each of two ranks sends the size once.
  ASSERT_EQ(json.at("algorithm"), "ring");
  EXPECT_EQ(json.at("peers").at(0).at("bytes"), json.at("size_bytes"));
  EXPECT_EQ(json["peers"][0].at("peer"), 0);
}

TEST(Explain, TakesTheSlowestCollectiveAndTheRankThatCameLast) {
  const auto json = nlohmann::json::parse(explain_fixture("ddp-late-steps", "--json").out);
  EXPECT_EQ(json.at("rank"), 1);
  EXPECT_GT(json.at("budget").at("waiting_us"), 20000);
}

TEST(Explain, SaysWhichLevelTheMissingStagesNeed) {
  const Outcome outcome = explain_fixture("ddp-healthy", "--op all_reduce --seq 20");
  EXPECT_THAT(outcome.out, testing::StartsWith("all_reduce #20 of"));
  EXPECT_THAT(outcome.out, testing::HasSubstr("needs level steps"));
}

TEST(Explain, AsksNoLevelOfAnotherToolsFiles) {
  const Scratch scratch;
  scratch.write("profile.json", R"json({"traceEvents":[{"ph":"X","cat":"kernel","ts":1000,"dur":250,
    "name":"ncclDevKernel_AllReduce_Sum_f32_RING_LL(ncclDevComm*)","args":{"stream":20}}]})json");
  const Outcome profile = scratch.run("collsight explain profile.json");
  const Outcome dumps =
      scratch.run("tar xf $SOURCE/tests/fixtures/flight-gloo.tar.gz && collsight explain flight-gloo/hang");
  for (const Outcome& outcome : {profile, dumps}) {
    EXPECT_THAT(outcome.out, testing::HasSubstr("this source has no stages")) << outcome;
    EXPECT_THAT(outcome.out, testing::Not(testing::HasSubstr("level")));
  }
  EXPECT_THAT(profile.out, testing::ContainsRegex("\nkernel +0 ns +250 µs"));
}

TEST(Explain, RefusesAChoiceThatNothingFits) {
  const Outcome outcome = explain_fixture("ddp-healthy", "--seq 100000");
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.err, testing::HasSubstr("no collective fits"));
}

}  // namespace
}  // namespace collsight::test
