#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "support/shell.hpp"

namespace collsight::test {
namespace {

using testing::HasSubstr;

/// Eight trials on four ranks of NCCL 2.28.9, two of them in PyTorch.
constexpr const char* kUnpackTrials = "tar xf $SOURCE/tests/fixtures/trials.tar.xz\n";

TEST(Trials, RealNcclFaultsAreNamedWithTheirCost) {
  const Outcome outcome = Scratch().run(std::string(kUnpackTrials) + "collsight trials -o trials --score");
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(outcome.out,
              HasSubstr("7 of 7 faults; no finding in 1 of 1 healthy runs. Runs with a second finding: 0."));
  EXPECT_THAT(outcome.out, HasSubstr("within 20% of the measured slow-down in 3 of 3"));
}

TEST(Trials, AWrongRankOrAFalseAlarmFailsThem) {
  const Outcome outcome = Scratch().run(std::string(kUnpackTrials) + R"(
    sed -i 's/"hang","rank":2/"hang","rank":1/; s/"slow_link","rank":0/null,"rank":null/' trials/trials.jsonl
    collsight trials -o trials --score)");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.out, HasSubstr("Trial 007: planted hang of rank 1, found hang of rank 2."));
  EXPECT_THAT(outcome.out, HasSubstr("no finding in 1 of 2 healthy runs"));
}

TEST(Trials, RunOnRealMpiRanks) {
  const Outcome outcome =
      Scratch().run("collsight trials -o run --backend mpi --per-cause 1 --healthy 0 --seed 4 --json");
  const nlohmann::json trials = nlohmann::json::parse(outcome.out).at("trials");
  ASSERT_EQ(trials.size(), 4) << outcome;
  for (const nlohmann::json& trial : trials) {
    EXPECT_TRUE(trial.at("ran")) << trial;
    // How well a slow-down is seen depends on what else the machine runs.
    EXPECT_TRUE(trial.at("right") || trial.at("slowdown").is_number()) << trial;
  }
}

}  // namespace
}  // namespace collsight::test
