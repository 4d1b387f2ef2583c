#include <random>

#include "workflows/jobs/jobs_rig.hpp"

namespace collsight::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class JobsPrune : public JobsRig {
 protected:
  [[nodiscard]] std::string files() const { return scratch.run("find jobs -mindepth 1 | LC_ALL=C sort").out; }

  void age(const std::string& place, int days) const {
    ASSERT_EQ(scratch.run(fmt::format("find {} -exec touch -h -d '-{} days' {{}} +", place, days)).status, 0);
  }

  [[nodiscard]] std::vector<std::string> pruned(const std::string& options) const {
    const nlohmann::json pruning = json_of("jobs jobs " + options);
    std::vector<std::string> names;
    for (const nlohmann::json& job : pruning.at("pruned")) names.push_back(job.at("name"));
    return names;
  }
};

TEST_F(JobsPrune, NothingGoesUnaskedOrInADryRunOrForABadAge) {
  record("a", {"1"});
  age("jobs", 400);
  const std::string before = files();
  EXPECT_EQ(scratch.run("collsight jobs jobs").status, 0);
  EXPECT_THAT(scratch.run("collsight jobs jobs --prune-to 0 --dry-run").out,
              HasSubstr("Would delete 1 job ("));
  for (const std::string bad : {"30", "-1d", "d", "nand", "1w"})
    EXPECT_THAT(scratch.run("collsight jobs jobs --prune-older-than=" + bad).err, HasSubstr("is not an age"));
  EXPECT_THAT(scratch.run("collsight jobs jobs --dry-run").err, HasSubstr("needs --prune"));
  EXPECT_EQ(files(), before);
}

TEST_F(JobsPrune, AJobGoesWithAllItsStartsOrStays) {
  record("old", {"1", 0});
  record("requeued", {"2", 1});
  age("jobs", 40);
  record("requeued", {"2", 2, -1, 1});
  EXPECT_THAT(pruned("--prune-older-than 30d"), ElementsAre("1"));
  EXPECT_THAT(verdicts(), ElementsAre("2 healthy", "2 healthy"));
  EXPECT_FALSE(exists(scratch / "jobs/old"));
}

TEST_F(JobsPrune, OnlyCollsightsOwnFilesWithinTheFolderGo) {
  record("../outside", {"out", 0});
  record("../linked", {"linked", 1});
  record("cut", {"cut", 2});
  record("checks/healthy/ranks/scratch", {"trial", 3});
  const Outcome made = scratch.run(R"sh(set -e
    tar -C jobs -xf $SOURCE/tests/fixtures/stacks-v1.tar.xz
    tar -C jobs/checks -xf $SOURCE/tests/fixtures/check-folders-facts-1.tar.xz
    cd jobs; truncate -s 100 cut/*
    ln -s ../outside out; ln -s ../linked/* .
    for name in notes.collsight x.collsight-stacks x.collsight-summary model.pt; do echo mine >gc/$name; done
    mkfifo gc/pipe.collsight; touch gc/empty.collsight)sh");
  ASSERT_EQ(made.status, 0) << made;
  age(".", 40);
  const std::string others = "find outside linked jobs/checks; find jobs -type l";
  const std::string before = scratch.run(others).out;
  EXPECT_THAT(pruned("--prune-to 0"),
              testing::UnorderedElementsAre("augment", "gc", "loader", "stuck", "cut"));
  EXPECT_EQ(scratch.run(others).out, before);
  EXPECT_EQ(scratch.run("cd jobs; echo */ gc/*").out,
            "checks/ gc/ out/ gc/empty.collsight gc/model.pt gc/notes.collsight gc/pipe.collsight "
            "gc/x.collsight-stacks gc/x.collsight-summary\n");
}

TEST_F(JobsPrune, ARunningJobStaysEvenIfItIsSuspendedAndLooksOld) {
  for (const std::string staging : {"", "export COLLSIGHT_STAGING_DIR=$PWD"}) {
    const Outcome outcome = scratch.run(kAwait + staging + kLiveJob + R"sh(
      start_job live; kill -STOP $job; touch -d '-40 days' jobs/live/*
      collsight jobs jobs --prune-to 0 --prune-older-than 1s
      kill -KILL $job; wait $job
      collsight jobs jobs --prune-to 0; ls jobs)sh");
    EXPECT_THAT(outcome.out,
                testing::MatchesRegex("Deleted 0 jobs.*may still run: live.*Deleted 1 job[^\n]*\n"))
        << outcome;
  }
}

TEST_F(JobsPrune, AJobOnAnotherHostThatNeverEndedStaysForADay) {
  SegmentBuilder builder(scratch / "jobs", 0, 1, {{"job", "far"}});
  builder.communicator(1, 0, 1);
  builder.finish(std::chrono::seconds{1}, format::WriterState::open);
  EXPECT_THAT(pruned("--prune-to 0"), ElementsAre());
  age("jobs", 2);
  EXPECT_THAT(pruned("--prune-to 0"), ElementsAre("far"));
}

TEST_F(JobsPrune, WhatThisUserMayNotReadOrDeleteIsToldAndCostsNoNewerJobItsPlace) {
  record("fixed", {"1", 0});
  record("closed", {"2", 1});
  age("jobs", 3);
  record("new", {"3", 2});
  const Outcome outcome = scratch.run(R"sh(
    user=(); ((UID > 0)) || user=(setpriv --bounding-set -dac_override,-dac_read_search)
    chmod 555 jobs/fixed; chmod 000 jobs/closed
    "${user[@]}" collsight jobs jobs
    "${user[@]}" collsight jobs jobs --prune-to "$(cat jobs/new/* | wc -c)B"; echo "status $?"
    chmod 755 jobs/*)sh");
  EXPECT_THAT(outcome.out,
              testing::ContainsRegex("closed [^\n]*cannot tell: .*denied.*Deleted 0 jobs.*status 2"));
  EXPECT_THAT(outcome.err, testing::ContainsRegex("jobs/fixed/.*cannot delete: Permission denied"));
  EXPECT_THAT(verdicts(), ElementsAre("3 healthy", "2 healthy", "1 healthy"));
}

TEST_F(JobsPrune, BySizeTheOldestGoAndNoMoreThanMust) {
  std::mt19937 random(1);
  std::map<int, std::pair<std::string, Bytes>, std::greater<>> by_age;
  Bytes left = 0;
  for (int job = 0; job < 6; ++job) {
    const std::string id = std::to_string(job);
    const int days = static_cast<int>(random() % 50) * 6 + job;
    record(id, {.id = id, .minute = job, .ranks = 2 + static_cast<int>(random() % 3)});
    age("jobs/" + id, days);
    by_age[days].first = id;
    for (const auto& file : std::filesystem::directory_iterator(scratch / "jobs" / id))
      by_age[days].second += file.file_size();
    left += by_age[days].second;
  }
  std::vector<std::string> oldest;
  for (const auto& [days, job] : by_age) {
    EXPECT_EQ(pruned(fmt::format("--dry-run --prune-to {}B", left)), oldest);
    oldest.push_back(job.first);
    EXPECT_EQ(pruned(fmt::format("--dry-run --prune-to {}B", left - 1)), oldest);
    left -= job.second;
  }
  EXPECT_EQ(pruned("--prune-to 0"), oldest);
  EXPECT_EQ(files(), "");
}

TEST_F(JobsPrune, HugeSparseFilesNeitherStallItNorCostOtherJobsTheirPlace) {
  record("old", {.id = "1"});
  record("stretched", {.id = "2", .minute = 5});
  const Outcome made = scratch.run(
      "mkdir jobs/user; cat jobs/old/* | head -c 20 >jobs/user/x.collsight; truncate -s 1T jobs/user/* "
      "jobs/stretched/*");
  if (made.status != 0) GTEST_SKIP() << "This file system has no sparse files: " << made.err;
  EXPECT_THAT(pruned("--prune-to 1G"), ElementsAre());
  EXPECT_THAT(scratch.run("collsight jobs jobs --prune-to 500").err, HasSubstr("has no unit"));
}

}  // namespace
}  // namespace collsight::test
