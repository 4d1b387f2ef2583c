// What a rank was doing: `record` takes the stacks of real Python ranks, and `why` names their lines.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "support/shell.hpp"

namespace collsight::test {
namespace {

using testing::HasSubstr;
using testing::Not;

class Stacks : public testing::Test {
 protected:
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
  void SetUp() override { GTEST_SKIP() << "Python cannot load a sanitized plugin"; }
#endif

  /// `train FAULT` starts a job, and `finish_on PATTERN` kills it once `why` has said that. $PYTHON is no
  /// script, so it needs no PATH.
  [[nodiscard]] Outcome run(const std::string& script) const {
    return scratch.run(R"sh(
      PYTHON=$(python3 -c 'import sys; print(sys.executable)')
      train() {
        PATH=${RECORD_PATH:-$PATH} "$BUILD/bin/collsight" record -o run --level kernels "${@:2}" -- \
          "$PYTHON" -B "$SOURCE/tests/cli/tools/train.py" "$1" 2000 > job.out &
      }
      finish_on() {
        for _ in $(seq 300); do
          collsight why run --json --hang-after 1 > seen 2>&1
          grep -q "$1" seen && break
          sleep 0.2
        done
        kill -KILL $(pgrep -P "$(pgrep -P $! -f train.py)") $!
        cat seen
      }
      )sh" + script);
  }

  [[nodiscard]] nlohmann::json first_finding(const std::string& script) const {
    const Outcome outcome = run(script);
    const nlohmann::json findings = nlohmann::json::parse(outcome.out).at("findings");
    EXPECT_FALSE(findings.empty()) << outcome;
    return findings.at(0);
  }

  Scratch scratch;
};

class LiveStacks : public Stacks {
 protected:
  void SetUp() override {
    Stacks::SetUp();
    if (IsSkipped()) return;
    const std::string lacking = run("collsight doctor | grep -E '^missing +(py-spy|ptrace rights)'").out;
    if (lacking.empty()) return;
    ASSERT_EQ(std::getenv("COLLSIGHT_REQUIRE_PY_SPY"), nullptr) << lacking;
    GTEST_SKIP() << lacking;
  }
};

TEST_F(LiveStacks, StuckRanksLineIsNamedAndNoCallOfTheJobFails) {
  nlohmann::json finding = first_finding("train stuck; finish_on 'In native code'");
  EXPECT_THAT(finding["summary"].dump(), HasSubstr("It is stuck in `wait_for_input` (train.py:16)."));
  EXPECT_THAT(finding["details"]["stack"]["native_frames"].dump(), HasSubstr("libc"));
  EXPECT_EQ(finding["details"]["stack"]["kernel"]["state"], "S");
  // Rank 0 stood still too, with a thread in epoll_wait.
  EXPECT_EQ(scratch.read("job.out"), "");
  EXPECT_EQ(run("grep -l '\"native\"' run/*-stacks | wc -l").out, "1\n");
  EXPECT_EQ(run("grep -lE 'hunter2|2000\"' run/*-stacks").out, "");
}

TEST_F(LiveStacks, AnIdleThreadThatOnceCalledIsNotTakenForTheStuckOne) {
  EXPECT_THAT(first_finding("train helper; finish_on 'stuck in'")["summary"].dump(),
              HasSubstr("`wait_for_input`"));
}

TEST_F(LiveStacks, LateRanksCallIsNamed) {
  nlohmann::json finding = first_finding("train save; finish_on 'It is late in'");
  EXPECT_THAT(finding["summary"].dump(), HasSubstr("late in `torch.save`, called from `train` (train.py:"));
  EXPECT_EQ(finding["rank"], 1);
}

TEST_F(Stacks, WithoutPySpyTheKernelsStateIsKept) {
  nlohmann::json finding = first_finding("RECORD_PATH=/none train stuck; finish_on 'Its thread'");
  EXPECT_THAT(finding["evidence"].dump(), HasSubstr("py-spy was not on the PATH"));
  EXPECT_EQ(finding["details"]["stack"]["kernel"]["state"], "S");
  EXPECT_EQ(finding["details"]["stack"]["line"], nullptr);
}

TEST_F(Stacks, DoctorSaysWhatPySpyWouldAdd) {
  EXPECT_THAT(run("PATH=$BUILD/bin collsight doctor").out,
              testing::AllOf(HasSubstr("pip install py-spy"), HasSubstr("ptrace rights")));
}

/// Runs of tools/train.py, with stacks of version 1. Each folder is named for its fault.
class KeptStacks : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_EQ(scratch.run("tar xf $SOURCE/tests/fixtures/stacks-v1.tar.xz").status, 0);
  }

  /// Runs `change` first, with rank 0's file as $PEER and rank 1's as $OWN.
  [[nodiscard]] nlohmann::json why(const std::string& fault, const std::string& change = "") const {
    return nlohmann::json::parse(
        scratch
            .run(fmt::format("set -- {0}/*-stacks; PEER=$1 OWN=$2\n{1}\ncollsight why --json {0}", fault,
                             change))
            .out);
  }

  [[nodiscard]] std::string summary(const std::string& fault, const std::string& change = "") const {
    return why(fault, change).at("findings").at(0).at("summary");
  }

  Scratch scratch;
};

TEST_F(KeptStacks, TheDelayIsNamedAndNotTheWorkDuringWhichOthersWait) {
  EXPECT_THAT(summary("augment"), HasSubstr("It is late in `augment` (train.py:27)."));
  EXPECT_EQ(why("augment")["notes"].dump().find("left out"), std::string::npos);
}

TEST_F(KeptStacks, TheDataLoaderAndTheCollectorAreKnown) {
  EXPECT_THAT(summary("loader"), HasSubstr("late in the data loader, at `train` (train.py:"));
  EXPECT_THAT(summary("gc"), HasSubstr("late in the garbage collector, at `train` (train.py:"));
}

TEST_F(KeptStacks, FewSamplesNameNoLine) {
  EXPECT_THAT(summary("augment", R"(awk '!/"stacks"/ || n++ < 3' $OWN > few; mv few $OWN)"),
              Not(HasSubstr("late in")));
  EXPECT_THAT(summary("stuck", R"(tac $OWN | awk '!/"stacks"/ || n++ < 1' | tac > few; mv few $OWN)"),
              Not(HasSubstr("stuck in")));
}

TEST_F(KeptStacks, AThreadThatHoldsTheInterpreterIsNamedInPlaceOfTheLineThatItHoldsUp) {
  const std::string change = R"sh(python3 - $OWN <<'END'
import json, sys
lines = [json.loads(line) for line in open(sys.argv[1])]
frames = [line for line in lines if "frame" in line]
slow = {line["frame"] for line in frames if line["function"] == "augment"}
samples = [line for line in lines if "stacks" in line]
for sample in samples:
    if slow & set(sample["stacks"][0]["frames"]):
        sample["stacks"].append({"thread": 1, "frames": [len(frames)], "gil": True})
frames.append({"frame": len(frames), "function": "save", "file": "/job/train.py", "line": 99})
open(sys.argv[1], "w").writelines(json.dumps(line) + "\n" for line in lines[:1] + frames + samples)
END)sh";
  EXPECT_THAT(summary("augment", change), HasSubstr("late in `save` (train.py:99)"));
}

TEST_F(KeptStacks, ALateRankWithNoPeerToCompareNamesNoLine) {
  EXPECT_THAT(summary("augment", "rm $PEER"), Not(HasSubstr("late in")));
}

TEST_F(KeptStacks, SamplesOfAnotherTimeThreadOrBootNameNoLine) {
  for (const char* edit :
       {R"(2,$s/"monotonic_ns":/&1/)", R"(s/"thread":/&1/g)", R"(1s/"realtime_ns":1/"realtime_ns":2/)"}) {
    SetUp();
    EXPECT_THAT(summary("stuck", fmt::format("sed -i '{}' $OWN", edit)), Not(HasSubstr("stuck in"))) << edit;
  }
}

TEST_F(KeptStacks, DamageIsToldAndTheVerdictStands) {
  for (const auto& [change, message] :
       {std::pair{"echo '{\"frame\":' >> $OWN", "not valid JSON"},
        {R"(echo '{"monotonic_ns":1,"stacks":[{"thread":1,"frames":[9999]}]}' >> $OWN)", "has frame 9999"},
        {"sed -i 1s,stacks/1,stacks/2, $OWN", ":1: the schema is \\\"collsight.stacks/2\\\""},
        {"truncate -s 9M $OWN", "8 MiB"}}) {
    SetUp();
    nlohmann::json diagnosis = why("stuck", change);
    EXPECT_THAT(diagnosis["notes"].dump(),
                testing::AllOf(HasSubstr("Some stacks were left out"), HasSubstr(message)));
    EXPECT_EQ(diagnosis["findings"][0]["rank"], 1);
  }
}

TEST_F(KeptStacks, AFileThatIsCutInALineStillNamesIt) {
  EXPECT_THAT(summary("stuck", "truncate -s -9 $OWN"), HasSubstr("stuck in `wait_for_input` (train.py:16)"));
}

TEST_F(KeptStacks, ThePageNamesTheLineAsText) {
  const Outcome outcome =
      scratch.run("sed -i 's/wait_for_input/<b>wait/' stuck/*-stacks; collsight report stuck -o page.html");
  EXPECT_THAT(scratch.read("page.html"), HasSubstr("&lt;b&gt;wait")) << outcome;
  EXPECT_THAT(scratch.read("page.html"), Not(HasSubstr("<b>wait")));
}

}  // namespace
}  // namespace collsight::test
