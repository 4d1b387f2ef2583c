// No command's output destroys an input or a file of the user's, and each replaces its own earlier output.
#include "workflows/check/rig.hpp"

namespace collsight::test {
namespace {

constexpr const char* kSmallCheck = "collsight check --ranks 2 -e 64 --collectives all_reduce ";
constexpr const char* kSmallBench = "collsight bench --ranks 2 -b 64 -e 64 -n 1 ";

class Outputs : public Rig {
 protected:
  /// `run` is a run folder, and `old` its exports, report and metrics, all as version 0.1 wrote them.
  void SetUp() override { ASSERT_EQ(run("tar xf $SOURCE/tests/fixtures/outputs-0.1.tar.xz").status, 0); }

  /// No file may change, and no new one appear.
  void expect_refusal(const std::string& command, const std::string& words) const {
    const std::string files = "find . -type f -exec cksum {} + | sort";
    const std::string before = run(files).out;
    const Outcome outcome = run(command);
    EXPECT_EQ(outcome.status, 2) << command << '\n' << outcome;
    EXPECT_THAT(outcome.err, HasSubstr(words)) << command;
    EXPECT_EQ(run(files).out, before) << command;
  }

  /// A busy machine may give a finding.
  void expect_to_run(const std::string& command) const {
    const Outcome outcome = run(command);
    EXPECT_LE(outcome.status, 1) << command << '\n' << outcome;
  }
};

class OutputsOfRanks : public Outputs {
 protected:
  void SetUp() override {
    if (!exists(built("libexec/collsight-mpi-worker"))) GTEST_SKIP() << "built without Open MPI";
    Outputs::SetUp();
  }
};

TEST_F(Outputs, AUsersFileIsNotReplaced) {
  ASSERT_EQ(run(R"(echo a,b >mine.csv; echo '{"a":1}' >mine.json; echo '<!doctype html>' >report.html
                   echo 'up 1' >mine.prom; echo notes | tee mine.pftrace >run/level; ln -s mine.csv link
                   ln -s mine.prom notes
                   sqlite3 mine.db 'CREATE TABLE setup (name)'
                   cp old/run.db extended.db; sqlite3 extended.db 'CREATE TABLE notes (text)')")
                .status,
            0);
  for (const std::string command :
       {"export run -o mine.csv", "export run -o link", "export run -o mine.json",
        "export run -o mine.pftrace", "export run -o mine.db", "export run -o extended.db",
        "export run -o run/pairs.csv", "export run -o run/verdict.json", "export run -o run/ranks/0.progress",
        "export run -o $(ls run/recording/* | head -n 1)", "report run", "why run --prometheus mine.prom",
        "why run/recording --follow --prometheus mine.prom", "record -o run --set-level ops",
        "tune run --dry-run --report report.html", "tune run --dry-run --report notes", "bench --output run",
        "bench --output run/measurements.jsonl"})
    expect_refusal("collsight " + command, "would be replaced");
}

TEST_F(Outputs, AnInputIsNotReplacedUnderAnyName) {
  ASSERT_EQ(run("ln -s run/measurements.jsonl soft; ln run/measurements.jsonl hard; touch empty").status, 0);
  for (const std::string command : {"export run -o soft", "export soft -o hard", "report - -o hard <soft",
                                    "why run --prometheus soft", "export soft empty -o ./empty"})
    expect_refusal("collsight " + command, "is the input");
}

TEST_F(Outputs, AnEndingThatNamesAnotherFormatIsRefused) {
  for (const std::string command :
       {"export run -o x.xlsx", "export run -o x.CSV.GZ", "export run --format json -o x.csv",
        "report run -o x.pdf", "why run --prometheus x.json", "tune run -o x.md", "tune run --report x.pdf"})
    expect_refusal("collsight " + command, "names a format that would not be written");
}

TEST_F(Outputs, EarlierOutputsEmptyFilesAndDevicesAreWrittenTo) {
  const Outcome outcome = run(R"(set -e; cp -r old was; touch empty.txt
    for again in 1 2; do
      for file in run.csv run.json run.db; do collsight export run --data ranks -o old/$file; done
      collsight export run -o old/run.pftrace
      collsight report run -o old/report.html --title Again
      (cd run; collsight report . --title Again)
      collsight why run --prometheus old/run.prom >/dev/null
      collsight record -o run --set-level ops
      collsight export run -o empty.txt
    done
    collsight export run -o /dev/null; collsight export run -o /dev/stdout | cmp - empty.txt
    for file in run.csv run.json run.db report.html; do cmp -s {was,old}/$file && echo $file; done; true)");
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_EQ(outcome.out, "");
}

TEST_F(Outputs, ALogThatStdoutGoesToKeepsItsLines) {
  EXPECT_EQ(run(R"((echo first; collsight export run -o /dev/stdout; echo last) >log
                   collsight export run -o /dev/fd/3 3>>log; collsight export run >table
                   (echo first; cat table; echo last; cat table) | cmp - log)")
                .status,
            0);
}

TEST_F(OutputsOfRanks, CheckKeepsTheRecordingOfAnotherJobInItsFolder) {
  expect_to_run(kSmallCheck + std::string("-o new"));
  ASSERT_EQ(
      run(R"(ls new/recording >earlier; mkdir job; tar xf $SOURCE/tests/fixtures/ddp-healthy.tar.gz -C job
                   find job -name '*.collsight' -exec cp {} new/recording \; -printf '%f\n' | sort >others)")
          .status,
      0);
  expect_to_run(kSmallCheck + std::string("-o new"));
  EXPECT_NE(scratch.read("others"), "");
  EXPECT_EQ(run("ls new/recording | sort | grep -Ff others").out, scratch.read("others"));
  EXPECT_EQ(run("ls new/recording | grep -Ff earlier").out, "");
}

TEST_F(OutputsOfRanks, ASweepThatBrokeOffIsNotTakenForAWholeOne) {
  const std::string bench = "collsight bench --ranks 2 -b 1K -e 8K -f 2 -n 5 --output ";
  ASSERT_EQ(run(bench + "whole.jsonl").status, 0);
  ASSERT_NE(run(bench + "broken.jsonl --inject dead-rank=1").status, 0);
  EXPECT_THAT(run("collsight why broken.jsonl").out,
              testing::AllOf(HasSubstr("broke off"), Not(HasSubstr("Nothing wrong"))));
  EXPECT_EQ(run("collsight compare whole.jsonl broken.jsonl --fail-on-regression 1e6").status, 1);
}

TEST_F(OutputsOfRanks, CheckKeepsItsBaseline) {
  ASSERT_EQ(run("ln -s run link; mkdir all; ln -s ../run/measurements.jsonl all/a; cp run/measurements.jsonl "
                "run/ranks/baseline.jsonl;"
                "mkdir collsight-runs; cp -r run collsight-runs/srun-7.0")
                .status,
            0);
  for (const char* baseline :
       {"run", "link/", "run/measurements.jsonl", "all", "run/ranks/baseline.jsonl", "- <all/a"})
    expect_refusal(kSmallCheck + std::string("-o run --baseline ") + baseline, "is the input");
  expect_refusal(
      "SLURM_JOB_ID=7 SLURM_STEP_ID=0 SLURM_STEP_NUM_TASKS=2 SLURM_PROCID=1 SLURM_LOCALID=1 "
      "collsight check --baseline collsight-runs/srun-7.0",
      "is the input");
  for (int again = 0; again < 2; ++again)
    expect_to_run(kSmallCheck + std::string("-o run/next --baseline run"));
}

TEST_F(OutputsOfRanks, CheckKnowsARunFolderByItsContent) {
  for (const std::string file :
       {"report.html", "verdict.json", "facts.json", "pairs.csv", "measurements.jsonl", "ranks/0.log",
        "ranks/0.progress", "ranks/scratch/a", "ranks/baseline.jsonl", "recording/a.collsight"}) {
    ASSERT_EQ(run("rm -rf mine; mkdir -p mine/ranks").status, 0);
    scratch.write("mine/" + file, "mine");
    expect_refusal(kSmallCheck + std::string("-o mine"), "would be replaced");
  }
  ASSERT_EQ(
      run("mkdir -p of-bench/ranks; cp run/measurements.jsonl of-bench; echo mine >run/report.html").status,
      0);
  expect_refusal(kSmallCheck + std::string("-o of-bench"), "is not from a run of check");
  expect_refusal(kSmallCheck + std::string("-o run"), "run/report.html: does not hold a report");
}

TEST_F(OutputsOfRanks, CheckReplacesARunThatEndedOrWasKilledAndNothingElse) {
  const std::string check = kSmallCheck + std::string("-o run");
  scratch.write("run/ranks/notes.log", "mine");
  scratch.write("run/facts.json", R"({"schema":"collsight.facts/1","earlier":true})");
  expect_to_run("cp run/measurements.jsonl run/ranks/baseline.jsonl; rm run/{verdict.json,report.html}; " +
                check);
  EXPECT_EQ(run("grep -ls earlier run/facts.json; ls run/ranks/baseline.jsonl").out, "");
  // As if it was killed before any rank had begun.
  expect_to_run("rm run/*.json run/ranks/*.progress; " + check);
  expect_to_run(check);
  EXPECT_EQ(scratch.read("run/ranks/notes.log"), "mine");
}

TEST_F(OutputsOfRanks, BenchRefusesBeforeItMeasures) {
  scratch.write("mine.jsonl", "{}\n");
  scratch.write("mine/measurements.jsonl", "{}\n");
  for (const std::string bench :
       {kSmallBench, "collsight bench --ops all_reduce --bytes-grid 64 --output-dir t "}) {
    expect_refusal(bench + "--output mine.jsonl", "would be replaced");
    expect_refusal(bench + "--output mine", "would be replaced");
    expect_refusal(bench + "--output x.csv", "end the name in .jsonl");
  }
  expect_refusal("collsight bench --ops all_reduce --output-csv t.xlsx", "end the name in .csv");
  expect_refusal(kSmallBench + std::string("-J mine.jsonl/x"), "cannot write");
}

TEST_F(OutputsOfRanks, BenchReplacesItsSamplesAndNeverNcclTestsJson) {
  scratch.write("out.json", "mine");
  std::filesystem::remove(scratch / "run/verdict.json");
  const std::string before = scratch.read("run/measurements.jsonl");
  // Sizes too small for an element leave no sample to keep.
  expect_to_run("all_reduce_perf -g 2 -b 1 -e 1 --output run/measurements.jsonl -J out.json");
  EXPECT_EQ(scratch.read("run/measurements.jsonl"), before);
  EXPECT_EQ(scratch.read("out.json"), "mine");
  EXPECT_THAT(scratch.read("out.json.0"), HasSubstr("\"results\""));
  expect_to_run(kSmallBench + std::string("--output run"));
  EXPECT_NE(scratch.read("run/measurements.jsonl"), before);
  expect_to_run(kSmallBench + std::string("--output both.json -J both.json"));
  EXPECT_EQ(run("grep -l collsight.measurements both.*; grep -l out_of_bounds both.*").out,
            "both.json\nboth.json.0\n");
}

TEST_F(Outputs, ACampaignKeepsEarlierLogs) {
  scratch.write("t/logs/round-1.node-0.log", "earlier");
  scratch.write("bin/srun", "#!/bin/sh\necho later; exit 3\n");
  EXPECT_EQ(
      run("chmod +x bin/*; PATH=$PWD/bin:$PATH collsight bench --campaign --launcher srun --nproc-per-node 2 "
          "--ops all_reduce --output-dir t >/dev/null; cat t/logs/*")
          .out,
      "later\nearlier");
}

}  // namespace
}  // namespace collsight::test
