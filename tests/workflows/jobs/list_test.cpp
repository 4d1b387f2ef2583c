#include <random>

#include "workflows/jobs/jobs_rig.hpp"

namespace collsight::test {
namespace {

using nlohmann::json;
using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

using JobsList = JobsRig;

TEST_F(JobsList, EachJobHasALineAndTheHostThatSeveralBlameFollows) {
  record("", {"11", 0, 3});
  record("", {"12", 1});
  record("", {"13", 2, 2});
  record("", {"14", 3, 0});
  record("", {.id = "15", .minute = 4, .ranks = 2});
  const Outcome shown = scratch.run("collsight jobs jobs");
  EXPECT_EQ(shown.status, 1);
  EXPECT_THAT(shown.out, ContainsRegex("11 +2023-11-14 22:30:00 .* node-0,node-1 +9\\.[0-9]+ ms +2[0-9]+ ms +"
                                       "late_rank: rank 3 \\(node-1\\)\n +12 .* healthy\n"));
  EXPECT_THAT(shown.out, ContainsRegex("node-1 +2 of its 4 jobs +late_rank +13,11\n\n.*why jobs --run 14\n"));

  const json list = json_of("jobs jobs");
  EXPECT_EQ(list.at("hosts"),
            json::parse(R"([{"host":"node-1","jobs":4,"blamed_by":["13","11"],"causes":["late_rank"]}])"));
  for (const json& job : list.at("jobs")) {
    const json why = json_of("why jobs --run " + job.at("job").get<std::string>());
    EXPECT_EQ(job.at("findings"), why.at("findings"));
    EXPECT_EQ(job.at("iterations").at("median_us"), why.at("iterations").at("median_us"));
    EXPECT_EQ(job.at("lost_us"), why.at("findings").empty() ? json(0) : why["findings"][0]["lost_us"]);
  }
}

TEST_F(JobsList, StatusIsZeroWithNoFindingAndTwoWithNoJob) {
  EXPECT_THAT(scratch.run("collsight jobs jobs").err, HasSubstr("jobs: cannot read: No such file"));
  const Outcome empty = scratch.run("mkdir jobs; collsight jobs jobs");
  EXPECT_EQ(empty.status, 2);
  EXPECT_THAT(empty.err, HasSubstr("no job here"));
  record("a", {"1"});
  EXPECT_EQ(scratch.run("collsight jobs jobs").status, 0);
}

TEST_F(JobsList, AJobThatBlamesAHostInEveryRestartCountsOnce) {
  record("7", {"7", 0, 3, 0});
  record("7", {"7", 1, 3, 1});
  record("7", {"7", 2, -1, 2});
  EXPECT_THAT(verdicts(), ElementsAre("7 healthy", "7 findings", "7 findings"));
  EXPECT_THAT(scratch.run("collsight jobs jobs").out,
              ContainsRegex("7 \\(1/3\\).*7 \\(3/3\\).*No host is blamed by more.*why jobs --run 2\n"));
}

TEST_F(JobsList, AnIdThatIsUsedAgainInAnotherFolderIsAnotherJob) {
  record("monday", {"1", 0, 3});
  record("tuesday", {"1", 1, 3});
  EXPECT_EQ(json_of("jobs jobs --prometheus m.prom").at("hosts").at(0).at("jobs"), 2);
  EXPECT_EQ(scratch.run("grep ^collsight_running m.prom").out,
            "collsight_running{job_id=\"1\"} 0\ncollsight_running{job_id=\"1#2\"} 0\n");
}

TEST_F(JobsList, HostsFoldersAreJoinedAndACopyIsNoSecondJob) {
  record("all", {"", 0, 3});
  ASSERT_EQ(
      scratch.run("cd jobs; mkdir -p x/a x/b; mv all/rank[01].* x/a; mv all/* x/b; cp -r x/a x/c").status, 0);
  record("y", {"", 1});
  EXPECT_THAT(verdicts(), ElementsAre("y healthy", "x findings"));
}

TEST_F(JobsList, DamageGetsALineHidesNoOtherJobAndIsNeverHealthy) {
  record("", {"1", 0});
  record("bad", {"2", 1});
  record("part", {"3", 2});
  const Outcome damaged = scratch.run(R"sh(set -e; cd jobs
    for file in bad/*; do truncate -s 100 "$file"; done
    echo text >9.0.node-0.5.nccl.ab.000000.collsight
    mv part/rank0.* part/3.0.prom.1000.nccl.cd.000000.collsight
    head -c 200 /dev/zero >part/3.0.prom.1000.nccl.cd.000001.collsight)sh");
  ASSERT_EQ(damaged.status, 0) << damaged;
  EXPECT_THAT(verdicts(),
              testing::UnorderedElementsAre("1 healthy", "bad undecided", "3 undecided", "9 undecided"));
  EXPECT_THAT(scratch.run("collsight jobs jobs").out,
              ContainsRegex("bad [^\n]*cannot tell: [^\n]*cut short in its header \\(1 of 4 such files\\)"));
}

TEST_F(JobsList, RealJobsAndChecksGetTheVerdictsOfWhyOnTheirOwnFolders) {
  // One process recorded several of the trials. The jobs with stacks ran at once, with one communicator id.
  // The failed jobs have logs.
  const Outcome unpacked = scratch.run(R"sh(mkdir jobs; cd jobs
    for name in trials stacks-v1 failed-jobs check-folders-facts-1; do
      mkdir $name; tar -C $name -xf $SOURCE/tests/fixtures/$name.tar.xz
    done
    find . -name '*.collsight' -printf '%h\n' | sed 's|/recording$||' | sort -u | wc -l)sh");
  const json list = json_of("jobs jobs");
  EXPECT_EQ(std::to_string(list.at("jobs").size()) + '\n', unpacked.out);
  for (const json& job : list.at("jobs")) {
    const std::string folder = job.at("folder");
    const json why = json_of("why " + folder);
    EXPECT_EQ(job.at("verdict"), why.at("verdict")) << folder;
    EXPECT_EQ(job.at("findings"), why.at("findings")) << folder;
    EXPECT_EQ(job.at("kind") == "check", folder.starts_with("jobs/check")) << folder;
  }
}

TEST_F(JobsList, InASharedFolderTheLogNamedForAJobIsJoined) {
  record("", {"21", 0});
  record("", {"210", 1});
  scratch.write(
      "jobs/slurm-21.out",
      "node-1:1003:1003 [1] enqueue.cc:1 NCCL WARN Cuda failure 'uncorrectable ECC error encountered'\n"
      "srun: error: node-1: task 3: Exited with exit code 1\n");
  EXPECT_THAT(verdicts(), ElementsAre("210 healthy", "21 findings"));
  EXPECT_EQ(json_of("jobs jobs").at("jobs").at(1).at("findings"),
            json_of("why jobs --run 21").at("findings"));
}

TEST_F(JobsList, AHostileNameStaysText) {
  record("$(x) y", {"a\"} 1\n\x1b[2J", 0, 3});
  record("other", {"2", 1});
  const Outcome shown = scratch.run("collsight jobs jobs --prometheus m.prom");
  EXPECT_THAT(shown.out, testing::AllOf(Not(HasSubstr("\x1b")), HasSubstr("why 'jobs/$(x) y'\n")));
  EXPECT_EQ(scratch.run("grep -vc '^# \\|^collsight_' m.prom").out, "0\n");
}

TEST_F(JobsList, AnyLayoutGivesEachStartItsOwnVerdictInOrder) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 4; ++trial) {
    std::filesystem::remove_all(scratch / "jobs");
    json expected = json::array();
    std::set<int> blaming;
    for (int job = 0, minute = 0; job < 5; ++job) {
      const bool has_id = random() % 3 > 0;
      const std::array<std::string, 3> folders{"", "shared", "own/" + std::to_string(job)};
      const std::string& folder = folders.at(random() % 3);
      const std::string id = has_id ? "job" + std::to_string(job) : "";
      for (int restarts = 0, starts = has_id ? 1 + static_cast<int>(random() % 2) : 1; restarts < starts;
           ++restarts) {
        const bool late = random() % 2 == 0;
        record(folder, {id, minute++, late ? 3 : -1, restarts});
        expected.insert(expected.begin(), json::array({restarts + 1, starts, late ? "findings" : "healthy"}));
        if (late) blaming.insert(job);
      }
    }
    const json list = json_of("jobs jobs");
    json found = json::array();
    for (const json& job : list.at("jobs"))
      found.push_back({job.at("start"), job.at("starts"), job.at("verdict")});
    EXPECT_EQ(found, expected) << trial;
    ASSERT_EQ(list.at("hosts").size(), blaming.size() > 1 ? 1 : 0) << trial;
    for (const json& host : list.at("hosts")) EXPECT_EQ(host.at("blamed_by").size(), blaming.size()) << trial;
  }
}

TEST_F(JobsList, FollowingTellsOfJobsAsTheyComeRunEndAndGo) {
  record("old", {"old", 0, 3});
  const Outcome followed = scratch.run(kAwait + std::string(kLiveJob) + R"sh(
    collsight jobs jobs --follow --interval 0.1 --prometheus jobs/m.prom >told &
    has() { grep -qs "^collsight_$1" jobs/m.prom; }
    await has 'running{job_id="old"} 0'
    start_job live
    await has 'running{job_id="live"} 1'
    end_job
    await has 'running{job_id="live"} 0'
    rm -r jobs/old
    await eval '! has "running{job_id=\"old\""'
    kill %1; wait %1; echo $?)sh");
  EXPECT_EQ(followed.out, "143\n") << followed;
  EXPECT_EQ(scratch.run("grep -c '^  old ' told").out, "1\n");
  EXPECT_THAT(scratch.read("told"), ContainsRegex("\n  live [^\n]*running; .*\n  live [^;\n]*\n"));
}

TEST_F(JobsList, FollowingGoesByTheSignsOfLifeWhereAHostsWallClockIsWrong) {
  using namespace std::chrono_literals;
  // Its host's clock says 2023.
  SegmentBuilder builder(scratch / "jobs", 0, 1, {{"job", "behind"}});
  builder.communicator(1, 0, 1);
  builder.finish(1s, format::WriterState::open);
  copy_file(builder.path(), scratch / "earlier");
  builder.finish(2s, format::WriterState::open);
  const Outcome followed = scratch.run(kAwait + std::string(R"sh(
    file=$(echo jobs/*); cp "$file" later; cp earlier "$file"
    collsight jobs jobs --follow --interval 0.1 --prometheus m.prom &
    await grep -qs '^collsight_running.* 0' m.prom
    cat later 1<>"$file"
    await grep -qs '^collsight_running.* 1' m.prom)sh"));
  EXPECT_EQ(followed.status, 0) << followed;
}

TEST_F(JobsList, FollowingOpensNoFileOfAJobThatHasEnded) {
  record("", {"1", 0, 3});
  record("", {"", 1});
  record("own", {"2", 2});
  // Every file keeps its size and time, and loses its content.
  const Outcome followed = scratch.run(kAwait + std::string(R"sh(
    collsight jobs jobs --follow --interval 0.1 --json --prometheus m.prom >told &
    await test -s told; kill -STOP $!
    await grep -q '^State:.T' /proc/$!/status
    for file in jobs/*.collsight jobs/own/*; do
      touch -r "$file" time; head -c "$(stat -c %s "$file")" /dev/zero 1<>"$file"; touch -r time "$file"
    done
    kill -CONT $!
    for look in 1 2 3; do rm -f m.prom; await test -s m.prom; done
    wc -l <told
    touch jobs/own/*; await grep -q 'not a segment' told)sh"));
  EXPECT_EQ(followed.status, 0) << followed;
  EXPECT_EQ(followed.out, "1\n");
}

TEST_F(JobsList, EarlierStartInAFolderOfSeveralJobsCanBeAskedFor) {
  record("", {.id = "500", .late_rank = 1});
  record("", {.id = "500", .minute = 5, .restarts = 1});
  record("", {.id = "501", .minute = 10});
  EXPECT_THAT(scratch.run("collsight jobs jobs").out, testing::HasSubstr("--run 500:2"));
  EXPECT_EQ(json_of("why jobs --run 500:2")["findings"].at(0)["rank"], 1);
}

}  // namespace
}  // namespace collsight::test
