// collsight record, from a shell.
#include <gmock/gmock.h>

#include <csignal>
#include <future>

#include "support/records.hpp"
#include "support/shell.hpp"

namespace collsight::test {
namespace {

using testing::HasSubstr;

class RecordCommand : public testing::Test {
 protected:
  /// $JOB is a program that uses the profiler plugin as NCCL does. `await FILE` waits until it exists.
  [[nodiscard]] Outcome run(const std::string& script) const {
    return scratch.run(
        "JOB=\"$BUILD/tests/nccl-replay 5 $SOURCE/tests/fixtures/callbacks/collectives.0.txt\"\n"
        "await() { for _ in $(seq 1500); do [ -e \"$1\" ] && return; sleep 0.02; done; exit 99; }\n" +
        script);
  }

  Scratch scratch;
};

TEST_F(RecordCommand, RecordsAProgramThatChangesItsFolder) {
  const Outcome outcome = run("collsight record -o run --level steps --sample 2 -- sh -c \"cd / && $JOB\"");
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_EQ(outcome.out, "");
  EXPECT_EQ(outcome.err, "collsight: recorded into run; next: collsight why run\n");
  const Written written = read_written(scratch / "run").at(0);
  EXPECT_EQ(written.all<format::OpRecord>().size(), 10U);
  EXPECT_EQ(format::field(written.facts_of("level").at(0), "level"), "steps");
  EXPECT_EQ(format::field(written.facts_of("level").at(0), "sample"), "2");
  EXPECT_FALSE(written.process.contains("job"));
}

TEST_F(RecordCommand, TakesItsDefaultsFromTheEnvironment) {
  EXPECT_EQ(run("COLLSIGHT_DIR=there COLLSIGHT_LEVEL=ops collsight record $JOB").status, 0);
  EXPECT_EQ(format::field(read_written(scratch / "there").at(0).facts_of("level").at(0), "level"), "ops");
}

TEST_F(RecordCommand, RanksUnderALauncherShareAFolderAndOnlyTheFirstSpeaks) {
  const Outcome outcome =
      run("for rank in 0 1 2; do RANK=$rank WORLD_SIZE=3 collsight record -o run -- $JOB & done; wait");
  EXPECT_EQ(outcome.err, "collsight: recorded into run; next: collsight why run\n");
  EXPECT_EQ(read_written(scratch / "run").size(), 3U);
}

TEST_F(RecordCommand, ASlurmBatchScriptIsNoRankOfItsAllocation) {
  const Outcome outcome = run(R"(export ENVIRONMENT=BATCH SLURM_PROCID=0 SLURM_NTASKS=4
                                 collsight record -o script $JOB; SLURM_STEP_ID=0 collsight record -o step $JOB)");
  EXPECT_FALSE(read_written(scratch / "script").at(0).process.contains("ranks")) << outcome;
  EXPECT_EQ(format::field(read_written(scratch / "step").at(0).process, "ranks"), "4");
}

TEST_F(RecordCommand, PassesArgumentsStreamsAndStatusThrough) {
  const Outcome outcome = run(
      R"(echo in | collsight record -o run sh -c 'cat; printf "<%s>" "$@"; exit 7' - '' '[a,b]' -o --help -- why)");
  EXPECT_EQ(outcome.status, 7);
  EXPECT_EQ(outcome.out, "in\n<><[a,b]><-o><--help><--><why>");
}

TEST_F(RecordCommand, LeavesIgnoredAndBlockedSignalsAsItFoundThem) {
  const Outcome outcome = run(R"(trap '' HUP CHLD; show='grep -E ^Sig(Ign|Blk) /proc/self/status'
                                 $show > alone; collsight record -o run -- $show > recorded; cmp alone recorded)");
  EXPECT_EQ(outcome.status, 0) << outcome;
}

TEST_F(RecordCommand, ForwardsSignalsAndWaitsForTheCommand) {
  const Outcome outcome = run(R"(
    collsight record -o run -- bash -c 'trap "touch saved" USR1; trap "exit 5" TERM; touch up; while sleep 0.02; do :; done' &
    await up; kill -USR1 $!; await saved; kill -TERM $!; wait $!)");
  EXPECT_EQ(outcome.status, 5) << outcome;
}

TEST_F(RecordCommand, DiesOfItsCommandsSignal) {
  const Outcome outcome =
      run(R"(perl -e 'system @ARGV; print $? & 127' collsight record -o run -- sh -c 'kill -TERM $$')");
  EXPECT_EQ(outcome.out, std::to_string(SIGTERM)) << outcome;
}

TEST_F(RecordCommand, LeavesNoCommandBehindWhenItIsKilled) {
  const Outcome outcome = run(R"(
    mkfifo pipe
    collsight record -o run -- sh -c 'touch up; exec sleep 100' > pipe &
    exec 3< pipe; await up; kill -KILL $!; timeout 30 cat <&3)");
  EXPECT_EQ(outcome.status, 0) << outcome;
}

TEST_F(RecordCommand, CommandThatCannotRunGetsTheShellsStatus) {
  const Outcome missing = run("collsight record -o run -- no-such-program");
  EXPECT_EQ(missing.status, 127);
  EXPECT_EQ(missing.err, "collsight: cannot run no-such-program: No such file or directory\n");
  EXPECT_EQ(run("touch plain; collsight record -o run -- ./plain").status, 126);
}

TEST_F(RecordCommand, BadUseIsRefusedBeforeAnythingRuns) {
  for (const auto& [arguments, message] :
       {std::pair{"-o run", "nothing to run"},
        {"-o file/run touch ran", "file/run: cannot record there"},
        {"-o file touch ran", "file: cannot record there"},
        {"--level all touch ran", "expected one of ops, launches, kernels, steps"},
        {"--sample 0 touch ran", "--sample"},
        {"--set-level ops touch ran", "--set-level"},
        {"--set-level ops -o absent", "absent: no such folder"}}) {
    const Outcome outcome = run(std::string("touch file; collsight record ") + arguments);
    EXPECT_EQ(outcome.status, 2) << arguments;
    EXPECT_THAT(outcome.err, HasSubstr(message));
  }
  EXPECT_FALSE(std::filesystem::exists(scratch / "ran"));
}

TEST_F(RecordCommand, UsersOwnProfilerStillRuns) {
  const Outcome outcome =
      run("NCCL_PROFILER_PLUGIN=$BUILD/tests/libcapture-v5.so CAPTURE_FILE=theirs collsight record -o run -- "
          "$JOB");
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(scratch.read("theirs"), HasSubstr("AllReduce"));
  EXPECT_EQ(read_written(scratch / "run").size(), 1U);
}

TEST_F(RecordCommand, OtherProbesAreFoundBesideTheProgram) {
  const Outcome outcome = run(R"(
    mkdir -p moved/bin moved/lib; cp $BUILD/bin/collsight moved/bin; cp $BUILD/lib/libnccl-profiler-collsight.so moved/lib
    moved/bin/collsight record --sockets true
    touch moved/lib/libcollsight-{cupti,socket}.so
    CUDA_INJECTION64_PATH=other.so moved/bin/collsight record --gpu-kernels true
    moved/bin/collsight record --sockets --gpu-kernels -- printenv LD_PRELOAD {CUDA,NVTX}_INJECTION64_PATH | sed 's|.*/moved/||')");
  EXPECT_THAT(outcome.err, HasSubstr("libcollsight-socket.so: missing"));
  EXPECT_THAT(outcome.err, HasSubstr("already names other.so"));
  EXPECT_EQ(outcome.out,
            "lib/libcollsight-socket.so\nlib/libcollsight-cupti.so\nlib/libcollsight-cupti.so\n");
}

TEST_F(RecordCommand, SetLevelReachesARunningJob) {
  scratch.write("job.txt",
                "1 init 1 1 2 2 0\n1 shell collsight record -o run --set-level steps\n1 await 16 16\n");
  const Outcome outcome = run("collsight record -o run -- $BUILD/tests/nccl-replay 5 job.txt");
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_EQ(format::field(read_written(scratch / "run").at(0).facts_of("level").back(), "level"), "steps");
}

TEST_F(RecordCommand, StandsDownUnderRcclWithOneWarningAndWhySaysSo) {
  const Outcome outcome =
      run("collsight record -o run -- $JOB 2>/dev/null; collsight record -o run -- $BUILD/tests/fake-rccl");
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_EQ(outcome.out, "mask 0, ignored\nmask 0, ignored\n");
  EXPECT_THAT(outcome.err,
              testing::MatchesRegex("collsight: this job uses RCCL[^\n]*\n"
                                    "collsight: nothing was recorded: the job uses RCCL[^\n]*\n"));
  const Outcome why = run("collsight why run");
  EXPECT_EQ(why.status, 2) << why;
  EXPECT_THAT(why.err, HasSubstr("the job uses RCCL"));
  EXPECT_THAT(run("collsight why run --run 2").out, HasSubstr("Read "));
}

TEST_F(RecordCommand, SaysWhyNothingWasRecorded) {
  // A running program is mapped as a library is, so a copy of one stands in for NCCL.
  ASSERT_EQ(run(R"(mkdir old new; cp /bin/sh old/libnccl.so.2; cp /bin/sh new/libnccl.so.2; cp /bin/true srun
                   printf '\0ncclProfiler_v5\0' >> new/libnccl.so.2; collsight record -o run -- $JOB)")
                .status,
            0);
  scratch.write("idle.txt", "1 shell sleep 0.7\n");
  const std::vector<std::pair<std::string, std::string>> causes{
      {"true", "not seen to use NCCL"},
      {"./srun", "record each one: srun ... collsight record"},
      {"sh -c 'old/libnccl.so.2 -c \"sleep 0.7; :\"; :'", "old/libnccl.so.2 is too old"},
      {"new/libnccl.so.2 -c 'sleep 0.7; :'", "made no communicator"},
      {"env -u NCCL_PROFILER_PLUGIN new/libnccl.so.2 -c 'sleep 0.7; :'", "lost or replaced"},
      {"$BUILD/tests/nccl-replay 5 idle.txt", "NCCL loaded the plugin"}};
  // They only sleep, and so can do it together.
  std::vector<std::future<Outcome>> outcomes;
  outcomes.reserve(causes.size());
  for (const auto& [command, cause] : causes)
    outcomes.push_back(std::async(
        std::launch::async, [this, line = command] { return run("collsight record -o run -- " + line); }));
  for (std::size_t at = 0; at < causes.size(); ++at) {
    const Outcome outcome = outcomes[at].get();
    EXPECT_EQ(outcome.status, 0) << outcome;
    EXPECT_THAT(outcome.err, testing::AllOf(HasSubstr("nothing was recorded"), HasSubstr(causes[at].second)));
  }
}

}  // namespace
}  // namespace collsight::test
