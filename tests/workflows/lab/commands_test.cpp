// Studies of users' own commands, which also show order, statistics, resuming and cleaning up.
#include "workflows/lab/lab_rig.hpp"

namespace collsight::test {
namespace {

class OwnCommand : public LabRig {};

TEST_F(OwnCommand, SummaryAndEffectAreThoseOfWhatItPrints) {
  const Outcome outcome = lab(R"(command = 'echo "step $((SCALE * COLLSIGHT_LAB_REPLICATE)) ms"'
    metrics.step_ms = 'step ([0-9.]+) ms'
    response = "step_ms"
    factors.SCALE = [10, 1000])",
                              "--json");
  ASSERT_EQ(outcome.status, 0) << outcome;
  EXPECT_EQ(
      file("main_summary.csv"),
      "case,samples,median_step_ms,p95_step_ms,cv_percent\n10,5,30,48,47.140\n1000,5,3000,4800,47.140\n");
  const nlohmann::json effect = nlohmann::json::parse(outcome.out)["parts"][0]["effects"][1];
  EXPECT_NEAR(effect["ratio"], 100, 1e-6);
  EXPECT_GT(effect["low"], 10);
  EXPECT_GT(effect["high"], 100);
  EXPECT_THAT(outcome.err,
              testing::ContainsRegex(R"(\[10/10\] main 1000, replicate 5; about [0-9]+ s left)"));
}

TEST_F(OwnCommand, EachOrderIsKept) {
  const auto cases_in = [this](const std::string& order) {
    return shell("printf '%s\\n' 'command = \"true\"' 'factors.X = [1, 2, 3]' 'order = \"" + order +
                 "\"' >study.toml; lab --dry-run --samples 4 | cut -d ' ' -f 3 | tr -d ',\\n'")
        .out;
  };
  EXPECT_EQ(cases_in("alternating"), "123321123321");
  EXPECT_EQ(cases_in("forward"), "123123123123");
  EXPECT_EQ(cases_in("grouped"), "111122223333");
  const std::string shuffled = cases_in("random");
  EXPECT_EQ(shuffled, cases_in("random"));
  EXPECT_NE(shuffled, "123123123123");
  EXPECT_THAT(shuffled, testing::MatchesRegex("(123|132|213|231|312|321){4}"));
}

TEST_F(OwnCommand, EachRunStartsFromACleanEnvironment) {
  scratch.write("study.toml",
                "command = ['env']\nreplicates = 1\nkeep = 'NCCL_MINE'\nenvironment.NCCL_PROTO = 'LL'");
  const Outcome outcome = shell(R"sh(
    NCCL_ALGO=Tree NCCL_MINE=1 TORCH_NCCL_X=1 COLLSIGHT_SOCKET_DELAY=us=9 LD_PRELOAD=libm.so.6 \
      LD_LIBRARY_PATH=/nowhere:$LD_LIBRARY_PATH lab >/dev/null
    grep -E '^(NCCL|TORCH|LD_|COLLSIGHT_SOCKET)' out/raw/main/default_r1/command.log | sort)sh");
  const std::string needed = built("tests/stand-ins");
  EXPECT_EQ(outcome.out,
            "LD_LIBRARY_PATH=" + needed + "\nNCCL_CONF_FILE=/dev/null\nNCCL_MINE=1\nNCCL_PROTO=LL\n");
  EXPECT_EQ(manifest("ld_library_path"), needed);
}

TEST_F(OwnCommand, ThreadsOfTheChosenRankArePinnedInAnySession) {
  const Outcome outcome = lab(R"(
    command = "RANK=0 sleep 30 & RANK=1 setsid sleep 30 & sleep 0.4; grep Cpus_allowed_list /proc/$!/status"
    replicates = 1
    pin_threads = "sleep"
    pin_cpus = 1
    pin_rank = 1
    looks = 2
    look_after = 0.1
    checks.pinned = { expect = ["target_threads == 1", "pin_verified == 1"], thread = "sleep" })");
  ASSERT_EQ(outcome.status, 0) << outcome;
  EXPECT_EQ(file("raw/main/default_r1/command.log"),
            "Cpus_allowed_list:\t" + column("main_measurements.csv", "target_masks").at(0) + "\n");
  EXPECT_EQ(scratch.read("strays"), "");
}

TEST_F(OwnCommand, ItsSocketCallsAreDelayedAndCounted) {
  const Outcome outcome = lab(R"(command = "RANK=0 WORLD_SIZE=1 $BUILD/tests/socket_job sizes"
    replicates = 1
    delay_min_bytes = 1000
    factors.delay_us = [0, 10])");
  ASSERT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(column("main_measurements.csv", "delayed_calls"), ElementsAre("0", "4"));
}

TEST_F(OwnCommand, RunWithNoRankRecordedKeepsItsTimeAndFailsChecksOnTheRecording) {
  const Outcome outcome = lab(R"(command = "$BUILD/tests/socket_job sizes"
    replicates = 1
    record = true
    checks.named = "why_cause == 'none'")");
  EXPECT_EQ(manifest("runs_completed"), "1") << outcome;
  EXPECT_EQ(manifest("named"), "FAIL");
  EXPECT_THAT(outcome.out, HasSubstr("why_cause is unknown"));
}

TEST_F(OwnCommand, InterruptedStudyKeepsItsRunsAndResumesWithTheRest) {
  scratch.write("study.toml", R"(
    command = 'echo $COLLSIGHT_LAB_REPLICATE >>ran; [ $COLLSIGHT_LAB_REPLICATE != 3 -o -e go ] || setsid -w sleep 60'
    checks.timed = "total_us > 0")");
  const Outcome first = shell(R"sh(
    LAB_TEST=$PWD $BUILD/bin/collsight lab study.toml --run-id r >/dev/null &
    await 3 ran; lab 2>&1 | grep -c 'another collsight is running'; kill -INT $!; wait $!; echo $?; strays)sh");
  EXPECT_EQ(first.out, "1\n130\n");
  EXPECT_THAT(first.err, HasSubstr("again with --run-id r"));
  EXPECT_EQ(manifest("main_rows"), "2");
  EXPECT_EQ(manifest("timed"), "INCOMPLETE");

  EXPECT_THAT(shell("lab --samples 6").err, HasSubstr("began with samples=\"5\""));
  EXPECT_THAT(
      shell(
          "mkdir b; (cat study.toml; echo; echo seed = 2) >b/study.toml; collsight lab b/study.toml --resume")
          .err,
      HasSubstr("another study file"));
  EXPECT_EQ(shell("touch go; collsight lab study.toml --resume").status, 0);
  EXPECT_EQ(scratch.read("ran"), "1\n2\n3\n3\n4\n5\n");
  EXPECT_EQ(manifest("timed"), "PASS");
}

TEST_F(OwnCommand, FolderOfTheFirstReleaseResumesWithItsRunsAndItsFailure) {
  const Outcome outcome = shell(R"sh(
    cp -r $SOURCE/tests/fixtures/study-v1 old; mkdir -p logs/study; mv old logs/study/r; cp out/raw/study.toml .
    collsight lab study.toml --run-id here >/dev/null; cp logs/study/here/raw/settings.tsv out/raw
    rm ran; lab --only good --json)sh");
  EXPECT_FALSE(std::filesystem::exists(scratch / "ran")) << outcome;
  EXPECT_THAT(column("good_measurements.csv", "x"), ElementsAre("1", "2"));
  EXPECT_EQ(nlohmann::json::parse(outcome.out)["failures"][0]["cause"], "it exited with status 3");
}

TEST_F(OwnCommand, AnotherStudyFileInItsFolderIsNotReplaced) {
  scratch.write("logs/study/r/raw/study.toml", "mine");
  EXPECT_THAT(lab("command = 'true'").err, HasSubstr("holds files that lab did not write"));
  EXPECT_EQ(file("raw/study.toml"), "mine");
}

TEST_F(OwnCommand, ResumingKeepsAUsersFileUnderAResultsName) {
  ASSERT_EQ(lab("command = 'true'").status, 0);
  for (const std::string name : {"report.html", "summary.md", "manifest.txt", "main_summary.csv"}) {
    const Outcome outcome =
        shell("echo mine >mine; ln -sf $PWD/mine logs/study/r/" + name + "; lab; rm logs/study/r/" + name);
    EXPECT_THAT(outcome.err, HasSubstr(name + ": does not hold"));
    EXPECT_EQ(scratch.read("mine"), "mine\n");
  }
}

TEST_F(OwnCommand, AMetricInGrepsOwnSyntaxIsRefusedBeforeAnyRun) {
  for (const std::string pattern : {R"(\<x=([0-9]+))", R"(x=([0-9]+)\>)", "x=([0-9]{,3})"})
    EXPECT_THAT(lab("command = 'true'\nmetrics.x = '" + pattern + "'").err, HasSubstr("{0,N} for"))
        << pattern;
}

TEST_F(OwnCommand, CaseThatKeepsFailingIsLeftAndTheOthersGoOn) {
  const Outcome outcome = lab(R"(metrics.x = 'x=([0-9]+)'
    cases.good.command = "echo x=1"
    cases.exits.command = "exit 3"
    cases.mute.command = "echo y=1"
    cases.slow = { command = "sleep 60", timeout = 0.1 })");
  EXPECT_EQ(outcome.status, 1);
  for (const char* cause : {"exited with status 3", "no number for the metric x", "did not end in 100 ms"})
    EXPECT_THAT(outcome.err, HasSubstr(cause));
  EXPECT_EQ(manifest("runs_completed"), "5");
  EXPECT_EQ(manifest("runs_failed"), "6");
  EXPECT_EQ(scratch.read("strays"), "");
}

TEST_F(OwnCommand, StudyOfWhichNothingRunsStopsEarly) {
  EXPECT_EQ(lab("command = 'false'\nfactors.X = [1, 2, 3, 4, 5, 6]").status, 2);
  EXPECT_EQ(manifest("runs_failed"), "4");
}

TEST_F(OwnCommand, EveryRelationHoldsOnlyWhereItShould) {
  std::string study = "command = 'echo -2'\nreplicates = 1\nmetrics.x = '(-[0-9])'\n";
  const std::map<std::string, std::string> passes_for{{"<", "001"},  {"<=", "011"}, {"==", "010"},
                                                      {"!=", "101"}, {">=", "110"}, {">", "100"}};
  std::string expected;
  for (const auto& [relation, passes] : passes_for) {
    for (int at = 0; at < 3; ++at) {
      study += "checks.c" + std::to_string(expected.size()) + " = 'x " + relation + " -1 * " +
               std::to_string(3 - at) + "'\n";
      expected += passes[at];
    }
  }
  EXPECT_EQ(lab(study).status, 1);
  std::string found;
  while (found.size() < expected.size())
    found += manifest("c" + std::to_string(found.size())) == "PASS" ? '1' : '0';
  EXPECT_EQ(found, expected);
  EXPECT_THAT(column("main_measurements.csv", "x"), ElementsAre("-2"));
}

TEST_F(OwnCommand, WhatTheMachineCannotDoIsRefusedWithItsLine) {
  const std::map<std::string, std::string> refusals{
      {"command = 'true'\npin_threads = 'x'\npin_cpus = 1024", "study.toml:3: pin_cpus: 1024 CPUs, but"},
      {"\ncommand = ['no-such-program']", "study.toml:2: command: found no program"},
      {"backend = 'mpi'\ndelay_us = 1\ndelay_rank = 4",
       "study.toml:3: delay_rank: there is no rank 4 among 4"},
      {"backend = 'mpi'\nsize = 2", "study.toml:2: size: too small"}};
  for (const auto& [study, message] : refusals) EXPECT_THAT(lab(study).err, HasSubstr(message));
  EXPECT_FALSE(std::filesystem::exists(scratch / "logs"));
}

}  // namespace
}  // namespace collsight::test
