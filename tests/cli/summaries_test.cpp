// What `why` makes of a long job's summaries alone.
#include "support/summaries.hpp"

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>
#include <random>

#include "support/shell.hpp"

namespace collsight::test {
namespace {

using namespace std::chrono_literals;
using testing::DoubleNear;
using testing::HasSubstr;
using testing::IsEmpty;

class SummaryVerdict : public testing::Test {
 protected:
  nlohmann::json findings(const SummarisedJob& job, const std::string& options = "") {
    std::filesystem::remove_all(scratch / "run");
    lost_us = to_us(write_summaries(scratch / "run", job));
    verdict = nlohmann::json::parse(scratch.run("collsight why run --json " + options).out);
    return verdict.at("findings");
  }

  Scratch scratch;
  double lost_us = 0;
  nlohmann::json verdict;
};

const PlantedSpell kLateForTwoHours{.span = {5h, 7h}, .more = 500ms, .ranks = {5}};

TEST_F(SummaryVerdict, LateRankIsNamedWithItsOnsetAndCost) {
  const nlohmann::json found = findings({.spells = {kLateForTwoHours}});
  ASSERT_EQ(found.size(), 1U) << found;
  EXPECT_EQ(found[0]["cause"], "late_rank");
  EXPECT_EQ(found[0]["rank"], 5);
  EXPECT_THAT(found[0]["since_us"].get<double>(), DoubleNear(to_us(5h), to_us(1min)));
  EXPECT_THAT(found[0]["lost_us"].get<double>(), DoubleNear(lost_us, lost_us / 20));
  EXPECT_EQ(scratch.run("collsight why run --suspect-hosts").out, "node-1\n");
}

TEST_F(SummaryVerdict, SummariesAloneNeverSayHealthy) {
  EXPECT_THAT(findings({}), IsEmpty());
  EXPECT_EQ(verdict["verdict"], "undecided");
  ASSERT_EQ(verdict["spans"].size(), 1U);
  EXPECT_EQ(verdict["spans"][0]["detail"], "summary");
}

TEST_F(SummaryVerdict, SlowdownOfAllRanksAccusesNobodyAndSaysWhere) {
  for (const auto kind : {PlantedSpell::network, PlantedSpell::input}) {
    const nlohmann::json found = findings({.spells = {{kind, {20h, 24h}, 600ms}}});
    ASSERT_EQ(found.size(), 1U) << found;
    EXPECT_EQ(found[0]["cause"], "slowdown");
    EXPECT_THAT(found[0]["ranks"], IsEmpty());
    EXPECT_EQ(found[0]["details"]["inside_collectives"], kind == PlantedSpell::network);
  }
}

TEST_F(SummaryVerdict, OtherWorkIsNoSlowdownAndIsNotJudged) {
  EXPECT_THAT(findings({.spells = {{PlantedSpell::other_work, {5h, 10h}, 2s}}}), IsEmpty());
  ASSERT_EQ(verdict["spans"].size(), 3U) << verdict["spans"];
  EXPECT_EQ(verdict["spans"][1]["detail"], "none");
}

TEST_F(SummaryVerdict, CheckpointsAreOnlyNotedAndAStallOfOneRankIsAFinding) {
  const PlantedSpell saving{.span = {3h, 3h + 1min}, .more = 10min, .ranks = {0}, .written = Bytes{1} << 34U};
  EXPECT_THAT(findings({.spells = {saving, {PlantedSpell::input, {9h, 9h + 1min}, 10min}}}), IsEmpty());
  EXPECT_THAT(verdict["notes"].dump(), HasSubstr("paused 2 times"));
  const nlohmann::json found = findings({.spells = {{.span = saving.span, .more = 10min, .ranks = {3}}}});
  ASSERT_EQ(found.size(), 1U) << found;
  EXPECT_EQ(found[0]["rank"], 3);
}

TEST_F(SummaryVerdict, ShortStallsOfOneRankAddUp) {
  SummarisedJob job{.length = 2h};
  for (Nanos from = 10min; from < 110min; from += 10min)
    job.spells.push_back({.span = {from, from + 10s}, .more = 90s, .ranks = {3}});
  const nlohmann::json found = findings(job);
  ASSERT_EQ(found.size(), 1U) << found;
  EXPECT_EQ(found[0]["rank"], 3);
  EXPECT_THAT(found[0]["lost_us"].get<double>(), DoubleNear(lost_us, lost_us / 10));
}

TEST_F(SummaryVerdict, FaultsThatFollowEachOtherHaveTheirOwnCosts) {
  const nlohmann::json found = findings({.spells = {{PlantedSpell::network, {2h, 11h}, 1s},
                                                    {.span = {11h, 17h}, .more = 1s, .ranks = {2}},
                                                    {.span = {17h, 20h}, .more = 1s, .ranks = {6}}}});
  ASSERT_EQ(found.size(), 3U) << found;
  for (const std::size_t at : {0U, 1U, 2U}) {
    EXPECT_EQ(found[at]["rank"], (std::array<nlohmann::json, 3>{nullptr, 2, 6}.at(at)));
    EXPECT_THAT(found[at]["lost_us"].get<double>(),
                DoubleNear(to_us(3h) - to_us(1h) * static_cast<double>(at), to_us(45min)));
  }
}

TEST_F(SummaryVerdict, NobodyIsAccusedWhereWaitsMayBeUntimed) {
  const nlohmann::json found = findings({.timed = 0.5, .spells = {kLateForTwoHours}});
  ASSERT_EQ(found.size(), 1U) << found;
  EXPECT_EQ(found[0]["cause"], "slowdown");
  EXPECT_TRUE(found[0]["details"]["inside_collectives"].is_null());
}

TEST_F(SummaryVerdict, MissingCulpritIsNotTakenForASlowNetwork) {
  write_summaries(scratch / "run", {.spells = {kLateForTwoHours}});
  const Outcome why = scratch.run("rm run/rank5.*; collsight why run");
  EXPECT_THAT(why.out, HasSubstr("cannot say where the time went"));
  EXPECT_THAT(why.out, HasSubstr("No recording from rank 5"));
}

TEST_F(SummaryVerdict, RanksOnSeveralHostsThatSlowTogetherMakeNoHostSuspect) {
  const nlohmann::json found = findings({.spells = {{.span = {5h, 7h}, .more = 500ms, .ranks = {1, 5}}}});
  ASSERT_EQ(found.size(), 1U) << found;
  EXPECT_EQ(found[0]["ranks"], nlohmann::json({1, 5}));
  EXPECT_EQ(scratch.run("collsight why run --suspect-hosts").out, "");
}

TEST_F(SummaryVerdict, MismatchIsShownByTheChecksums) {
  const nlohmann::json found = findings({.mismatched_rank = 6});
  ASSERT_EQ(found.size(), 1U) << found;
  EXPECT_EQ(found[0]["cause"], "mismatch");
  EXPECT_EQ(found[0]["rank"], 6);
  EXPECT_EQ(found[0]["details"]["others"], nlohmann::json({4, 5, 7}));
}

TEST_F(SummaryVerdict, SinceAndUntilChooseASpanInEachOfTheirForms) {
  const SummarisedJob job{.spells = {kLateForTwoHours}};
  // The run begins at 23:13:20 UTC.
  for (const char* span : {"--since 6h --until 8h", "--since 21600 --until=-16h",
                           "--since '5h 60min' --until 2023-11-15T07:13:20Z"}) {
    const nlohmann::json found = findings(job, span);
    ASSERT_EQ(found.size(), 1U) << span;
    EXPECT_THAT(found[0]["lost_us"].get<double>(), DoubleNear(lost_us / 2, lost_us / 20)) << span;
    EXPECT_THAT(verdict["spans"][0]["until_us"].get<double>(), DoubleNear(to_us(8h), to_us(1min))) << span;
  }
  EXPECT_THAT(findings(job, "--since -10h"), IsEmpty());
  EXPECT_THAT(scratch.run("collsight why run --since 2d").err,
              HasSubstr("began at 2023-11-14 23:13:20 UTC and lasted 24 h"));
  for (const std::string bad : {"yesterday", "1h30", "2026-02-30", "''"})
    EXPECT_THAT(scratch.run("collsight why run --until " + bad).err, HasSubstr("is not a time")) << bad;
}

TEST(SummariesOfVersion1, NameTheFaultsOfRealJobs) {
  const Scratch scratch;
  ASSERT_EQ(scratch.run("tar xf $SOURCE/tests/fixtures/summaries-v1.tar.xz").status, 0);
  const auto found = [&scratch](const std::string& job) {
    std::string all;
    const nlohmann::json verdict = nlohmann::json::parse(scratch.run("collsight why --json " + job).out);
    for (const nlohmann::json& finding : verdict["findings"])
      all += finding["cause"].get<std::string>() + finding["ranks"].dump();
    return all;
  };
  EXPECT_EQ(found("long-run"), "late_rank[1]");
  EXPECT_EQ(found("all-slow"), "slowdown[]");
  EXPECT_EQ(found("checkpoints"), "");
}

TEST_F(SummaryVerdict, OnlyThePlantedRanksAreEverAccused) {
  std::mt19937 random(1);
  const auto between = [&random](int least, int most) {
    return std::uniform_int_distribution(least, most)(random);
  };
  for (unsigned seed = 1; seed <= 24; ++seed) {
    SummarisedJob job{.length = between(1, 12) * 1h,
                      .iteration = between(50, 8000) * 1ms,
                      .noise = between(1, 4) / 100.0,
                      .seed = seed,
                      .clock_of_last_host = seed % 3 == 0 ? between(-7200, 7200) * 1s : 0s};
    const Nanos from = job.length / 10 * between(0, 5);
    const auto kind = static_cast<PlantedSpell::Kind>(seed % 2 == 0 ? 0 : between(1, 2));
    const std::vector<int> ranks(kind == PlantedSpell::late_ranks ? 1 : 0, between(0, 7));
    if (seed % 4 != 3)
      job.spells = {
          {kind, {from, from + job.length / 10 * between(2, 5)}, job.iteration / 10 * between(3, 20), ranks}};
    const nlohmann::json found = findings(job);
    ASSERT_EQ(found.size(), job.spells.size()) << "seed " << seed << found;
    if (found.empty()) continue;
    EXPECT_EQ(found[0]["ranks"], nlohmann::json(ranks)) << "seed " << seed;
    EXPECT_THAT(found[0]["lost_us"].get<double>(), DoubleNear(lost_us, lost_us / 5)) << "seed " << seed;
  }
}

}  // namespace
}  // namespace collsight::test
