#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "support/shell.hpp"
#include "workflows/check/rig.hpp"

namespace collsight::test {
namespace {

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

TEST(Trials, AWrongCauseFailsThemThoughTheSlowDownWasMeasured) {
  const Outcome outcome = Scratch().run(std::string(kUnpackTrials) + R"(
    sed -i 's/"slow_link"/"late_rank"/' trials/trials.jsonl; collsight trials -o trials --score)");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(
      outcome.out,
      testing::ContainsRegex(R"(planted late_rank of rank 0 \([0-9]+% slower\), found slow_link of rank 0)"));
}

TEST(Trials, RunOnRealMpiRanks) {
  // This seed draws slow-downs of over 200%, which stand out whatever else the machine runs.
  const Outcome outcome =
      Scratch().run("collsight trials -o run --backend mpi --per-cause 1 --healthy 0 --seed 178 --json");
  const nlohmann::json trials = nlohmann::json::parse(outcome.out).at("trials");
  ASSERT_EQ(trials.size(), 4) << outcome;
  for (const nlohmann::json& trial : trials) EXPECT_TRUE(trial.at("right")) << trial;
  EXPECT_THAT(outcome.err, Not(HasSubstr("failed")));
}

class TrialRuns : public Rig {
 protected:
  /// A plan for two ranks in `run`, of healthy trials with so many iterations of 10 ms.
  void plan(std::initializer_list<int> lengths, bool in_pytorch = false) const {
    std::string text;
    for (int number = 0; const int iterations : lengths) {
      nlohmann::json trial =
          nlohmann::json::parse(R"({"ranks":2,"compute_us":10000,"size_bytes":4096,"choice":["",""],
          "cause":null,"rank":null,"onset":5,"slowdown":0,"variant":"","poor_choice":["",""]})");
      trial.update({{"number", number++}, {"in_pytorch", in_pytorch}, {"iterations", iterations}});
      text += trial.dump() + "\n";
    }
    scratch.write("run/trials.jsonl", text);
  }

  /// Runs `meanwhile` once rank 1 is in its first trial. `rank_1` is its process, and `$!` is collsight's.
  [[nodiscard]] Outcome trials(const std::string& meanwhile) const {
    return run(R"sh(
      collsight trials -o run --timeout 2 >/dev/null &
      for _ in {1..1200}; do grep -qs running tmp/*/1.progress && break; sleep 0.05; done
      rank_1=$(tail -n 1 tmp/*/1.progress | cut -f 4)
      )sh" + meanwhile +
               "\nwait $!; echo status $?; left; ls run/*/iterations.txt");
  }
};

TEST_F(TrialRuns, FrozenOrDeadRankIsNamedAndCostsOnlyItsTrial) {
  for (const auto& [signal, words] : {std::pair{"STOP", "froze"}, {"KILL", "killed by signal 9"}}) {
    std::filesystem::remove_all(scratch / "run");
    plan({10000, 10});
    const Outcome outcome = trials(std::string("kill -") + signal + " $rank_1");
    EXPECT_THAT(outcome.err, testing::ContainsRegex(std::string("Trial 000 failed. Rank 1 [^\n]*") + words));
    EXPECT_EQ(outcome.out, "status 1\nrun/001/iterations.txt\n");
  }
}

TEST_F(TrialRuns, SecondRunIsKeptOutAndAnInterruptedTrialRunsAgain) {
  plan({10000});
  const Outcome outcome = trials("collsight trials -o run; echo second $?; kill -INT $!");
  EXPECT_EQ(outcome.out, "second 2\nstatus 130\n");
  EXPECT_THAT(outcome.err, HasSubstr("another collsight is running there"));

  plan({10});
  const Outcome resumed = run("collsight trials -o run --json >score; collsight why run/000 --json");
  EXPECT_TRUE(nlohmann::json::parse(scratch.read("score"))["trials"][0]["ran"]) << resumed;
  EXPECT_EQ(nlohmann::json::parse(resumed.out)["ranks"], 2);
  EXPECT_EQ(nlohmann::json::parse(resumed.out)["ops"], 10);
}

TEST_F(TrialRuns, SecondRunCostsTheFirstNoTrial) {
  plan({100, 10});
  const Outcome outcome = trials("kill -STOP $!; collsight trials -o run; echo second $?; kill -CONT $!");
  EXPECT_THAT(outcome.out,
              testing::AllOf(testing::StartsWith("second 2\n"),
                             testing::EndsWith("run/000/iterations.txt\nrun/001/iterations.txt\n")));
}

TEST_F(TrialRuns, FilesThatTrialsDidNotWriteAreKept) {
  for (const std::string file : {"table.jsonl", "logs/0/all.log", "000/iterations.txt"}) {
    std::filesystem::remove_all(scratch / "run");
    scratch.write("run/" + file, "mine");
    EXPECT_THAT(run("collsight trials -o run --per-cause 0 --healthy 1").err,
                HasSubstr("is not from trials"));
    EXPECT_EQ(scratch.read("run/" + file), "mine");
  }
}

TEST_F(TrialRuns, RanksThatAreThreadsMeasureTheTableAndShareAProcess) {
  const Outcome outcome = run(R"sh(
    export COLLSIGHT_NCCL_LIBRARY=$BUILD/tests/stand-ins/short-nccl.so
    STAND_IN_GPUS=1 collsight trials -o run --ranks 2 --per-cause 0 --healthy 2 >/dev/null
    cd run; ls logs; cat */iterations.txt | wc -l; wc -l <table.jsonl)sh");
  ASSERT_EQ(outcome.out, "0\ntable\n124\n13\n") << outcome;
  EXPECT_THAT(run("collsight trials -o run --backend mpi").err, HasSubstr("these trials are on nccl"));
}

TEST_F(TrialRuns, PytorchWorkerNamesARankThatFailsOrDiesAndGoesOn) {
  plan({10, 10, 10, 10}, true);
  scratch.write("torch.py", R"(import os, sys
from unittest.mock import MagicMock
def all_reduce(*_, **__):
    place = os.environ["COLLSIGHT_DIR"][-3:], os.environ["RANK"]
    if place == ("001", "0"): raise RuntimeError("no way")
    if place == ("002", "0"): os.kill(os.getpid(), 9)
    os.makedirs(os.environ["COLLSIGHT_DIR"], exist_ok=True)
torch = sys.modules["torch"] = MagicMock()
sys.modules["torch.distributed"] = torch.distributed
torch.distributed.all_reduce = all_reduce
)");
  const Outcome outcome = run(R"sh(
    tar xf $SOURCE/tests/fixtures/trials.tar.xz -O trials/table.jsonl >run/table.jsonl
    PYTHONPATH=$PWD STAND_IN_GPUS=1 collsight trials -o run >/dev/null; ls run/*/iterations.txt)sh");
  EXPECT_EQ(outcome.out, "run/000/iterations.txt\nrun/003/iterations.txt\n") << outcome;
  EXPECT_THAT(outcome.err, testing::ContainsRegex("Trial 001 failed. Rank 0 [^\n]*no way"));
  EXPECT_THAT(outcome.err, testing::ContainsRegex("Trial 002 failed. Rank 0 [^\n]*signal 9"));
}

}  // namespace
}  // namespace collsight::test
