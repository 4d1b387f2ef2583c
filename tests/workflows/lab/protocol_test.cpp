// The shipped proxy-socket study, with small sizes, on stand-ins for CUDA, NCCL and CUPTI.
#include "workflows/lab/lab_rig.hpp"

namespace collsight::test {
namespace {

class Protocol : public LabRig {
 protected:
  /// `before` may set variables, or change study.toml.
  [[nodiscard]] Outcome study(const std::string& before, const std::string& options) const {
    return shell(R"sh(
      collsight lab proxy-socket --show |
        sed 's/"512K"/"8K"/; s/"64M"/"16K"/; s/^looks = 10/&\nlook_every = 0.01/; s/^warmups = 5/warmups = 1/' >study.toml
      ln -sfn logs/ch24_proxy_socket/r out
      export STAND_IN_GPUS=1 COLLSIGHT_NCCL_LIBRARY=$BUILD/tests/stand-ins/threaded-nccl.so
      # Looking for NCCL asks Python, which takes longer than a run here.
      mkdir quick && ln -s /bin/true quick/python3 && PATH=$PWD/quick:$PATH
      export COLLSIGHT_CUPTI=$BUILD/tests/libcupti_stand_in.so
      )sh" + before +
                 "\nlab " + options);
  }

  void expect_failed(const Outcome& outcome, const std::string& check, const std::string& breach) const {
    EXPECT_EQ(outcome.status, 1) << outcome;
    EXPECT_EQ(manifest(check), "FAIL");
    EXPECT_THAT(file("summary.md"), HasSubstr(breach));
  }
};

TEST_F(Protocol, YieldsItsFilesAndColumnsAndPassesItsChecks) {
  const Outcome outcome = study("export STAND_IN_GPUS=4", "--samples 1 --cycles 2");
  ASSERT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(outcome.out,
              testing::EndsWith("\nrun_dir=" + (scratch / "logs/ch24_proxy_socket/r").string() + "\n"));
  const std::map<std::string, std::string> headers{
      {"thread_inventory_raw.csv", "sample,pid,tid,thread_name,cpus_allowed_list,observed_cpu"},
      {"thread_summary.csv", "thread_name,unique_threads,samples,cpus_allowed_list,observed_cpus"},
      {"raw_measurements.csv",
       "config,replicate,cycle,size_bytes,time_us,algbw_GBs,busbw_GBs,wrong,in_place_wrong"},
      {"performance_summary.csv",
       "config,size_bytes,samples,median_time_us,p95_time_us,cv_percent,median_busbw_GBs"},
      {"delay_measurements.csv",
       "delay_us,sample,iterations,bytes,host_us,total_us,correct,send_calls,recv_calls,send_bytes_actual,"
       "recv_bytes_actual,delayed_calls,shim_delay_us,min_bytes"},
      {"affinity_measurements.csv",
       "case,sample,target_threads,target_masks,pin_verified,burner,iterations,bytes,host_us,total_us,"
       "correct"},
      {"delay_summary.csv", "delay_us,samples,median_host_us,median_total_us,p95_total_us,cv_percent"},
      {"affinity_summary.csv", "case,samples,median_host_us,median_total_us,p95_total_us,cv_percent"},
      {"nsys_summary.csv",
       "range,iterations,gpu_ops,nccl_kernel_instances,expected_min_gpu_ops,top_os_runtime_calls,profile_"
       "private"}};
  for (const auto& [name, columns] : headers) EXPECT_EQ(header(name), columns);
  EXPECT_EQ(scratch.run("ls out/*.csv | wc -l").out, "9\n");

  for (const char* check :
       {"correctness", "transport_acceptance", "progress_thread_acceptance", "socket_helper_acceptance",
        "delay_interposition_acceptance", "pinning_acceptance"}) {
    EXPECT_EQ(manifest(check), "PASS") << check;
  }
  EXPECT_EQ(manifest("experiment"), "ch24_proxy_socket");
  EXPECT_EQ(manifest("performance_rows"), "60");
  EXPECT_EQ(manifest("delay_rows"), "4");
  EXPECT_EQ(manifest("affinity_rows"), "3");
  EXPECT_EQ(manifest("thread_samples"), std::to_string(column("thread_inventory_raw.csv", "tid").size()));
  EXPECT_EQ(manifest("nccl_runtime"), "2.27.3");
  EXPECT_EQ(manifest("nccl_source_commit"), "0a1b2c3");
  EXPECT_EQ(column("thread_inventory_raw.csv", "sample").back(), "9");
  EXPECT_THAT(file("thread_summary.csv"), HasSubstr("\nNCCL Progress 1,4,40,"));

  Texts configs = column("raw_measurements.csv", "config");
  configs.erase(std::unique(configs.begin(), configs.end()), configs.end());
  EXPECT_EQ(joined(configs, " "), "default t1_s1 t1_s2 t2_s1 t2_s2 t2_s1 t1_s2 t1_s1 default");
  EXPECT_THAT(column("raw_measurements.csv", "in_place_wrong"), Each("0"));
  // Four ranks of three threads send once in each of five iterations.
  EXPECT_THAT(column("delay_measurements.csv", "send_bytes_actual"), Each(std::to_string(60 * 65536)));
  EXPECT_THAT(column("affinity_measurements.csv", "pin_verified"), ElementsAre("0", "1", "1"));
  EXPECT_THAT(column("affinity_measurements.csv", "burner"), ElementsAre("0", "0", "1"));
  EXPECT_THAT(file("nsys_summary.csv"), testing::ContainsRegex("\nnet-loop,5,20,20,20,.*send:60.*,0\n"));
}

TEST_F(Protocol, RanksThatAreThreadsShareAProcessAndAreToldApart) {
  const Outcome outcome = study(
      "sed -i 's/^delay_min_bytes.*/&\\ndelay_rank = 2/; s/^pin_threads.*/&\\npin_rank = 1/; "
      "/^checks.target/d' study.toml",
      "--samples 1 --only delay,affinity --fresh communicator");
  ASSERT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(column("delay_measurements.csv", "delayed_calls"), ElementsAre("0", "30", "30", "30"));
  EXPECT_THAT(column("delay_measurements.csv", "send_calls"), Each("60"));
  EXPECT_THAT(column("affinity_measurements.csv", "target_threads"), Each("3"));
  EXPECT_EQ(scratch.run("grep -c 'context on' out/raw/delay/1000_r1/all.log").out, "1\n");
}

TEST_F(Protocol, PassIsWrittenOnlyForACheckThatRanOnAllItsRuns) {
  ASSERT_EQ(study("", "--only threads").status, 0);
  EXPECT_EQ(manifest("transport_acceptance"), "PASS");
  EXPECT_EQ(manifest("delay_interposition_acceptance"), "NOT_RUN");
  EXPECT_EQ(manifest("correctness"), "INCOMPLETE");
}

TEST_F(Protocol, TransportCheckFailsWithoutTheLogsLine) {
  expect_failed(study("export STAND_IN_FLAW=silent", "--only threads"), "transport_acceptance",
                "the log lacks");
  EXPECT_EQ(manifest("progress_thread_acceptance"), "PASS");
}

TEST_F(Protocol, ThreadAndPinningChecksFailWithoutTheThreads) {
  const Outcome outcome = study("export STAND_IN_FLAW=unnamed", "--only threads,affinity --samples 1");
  expect_failed(outcome, "progress_thread_acceptance", "no thread is named \"NCCL Progress");
  expect_failed(outcome, "socket_helper_acceptance", "no thread is named \"NCCL Sock");
  expect_failed(outcome, "target_thread_acceptance", "target_threads is 0");
  expect_failed(outcome, "pinning_acceptance", "pin_verified is 0");
}

TEST_F(Protocol, DelayCheckFailsIfNoCallWasLargeEnough) {
  expect_failed(study("export STAND_IN_FLAW=small", "--only delay --samples 1 --fresh communicator"),
                "delay_interposition_acceptance", "delay 20, replicate 1: delayed_calls is 0");
}

TEST_F(Protocol, TimelineCheckFailsWithoutKernels) {
  expect_failed(study("export STAND_IN_FLAW=silent STAND_IN_GPUS=4", "--only timeline"),
                "timeline_acceptance", "gpu_ops is unknown");
}

TEST_F(Protocol, CorrectnessFailsOnOneWrongBitInALoop) {
  expect_failed(study("sed -i '1i inject = \"wrong-data=3\"' study.toml", "--only threads"), "correctness",
                "correct is 0");
}

TEST_F(Protocol, CorrectnessAndTheRowCountFailInASweep) {
  const Outcome outcome =
      study(R"(sed -i '1i inject = "wrong-data=3"' study.toml; sed -i '/^cases.t/d; s/"4K", //' study.toml)",
            "--only performance --cycles 1");
  expect_failed(outcome, "correctness", "correct is 0");
  expect_failed(outcome, "row_count_acceptance", "rows is 2");
  EXPECT_THAT(column("raw_measurements.csv", "in_place_wrong"), Each("1"));
}

TEST_F(Protocol, RunThatHangsOrDiesCostsOnlyItself) {
  scratch.write("study.toml", R"(size = "4K"
    fresh = "communicator"
    replicates = 1
    checks.data = "correct == 1"
    cases.before = {}
    cases.hangs = { inject = "hang=1", timeout = 1.5 }
    cases.between = {}
    cases.dies = { inject = "dead-rank=1" }
    cases.after = {})");
  const Outcome outcome = shell("STAND_IN_GPUS=1 lab; echo status $?; strays; ls tmp");
  EXPECT_THAT(outcome.out, testing::EndsWith("status 1\n"));
  EXPECT_THAT(outcome.err, testing::ContainsRegex("Failed: Rank 1 [^\n]*hangs"));
  EXPECT_THAT(outcome.err, testing::ContainsRegex("Failed: Rank 1 [^\n]*ended by"));
  EXPECT_THAT(column("main_measurements.csv", "case"), ElementsAre("before", "between", "after"));
  EXPECT_EQ(manifest("runs_failed"), "2");
  EXPECT_EQ(manifest("data"), "INCOMPLETE");
}

TEST_F(Protocol, TimeoutHoldsForALoopThatMovesAndForEachCycleOfASweep) {
  scratch.write("study.toml", R"(size = "4K"
    replicates = 1
    inject = "late-rank=1:50"
    timeout = 1.5
    cases.loop = { iterations = 1000 }
    cases.sweep = { workload = "sweep", iterations = 1, cycles = 7 })");
  const Outcome outcome = shell("STAND_IN_GPUS=2 lab --json");
  const nlohmann::json failures = nlohmann::json::parse(outcome.out)["failures"];
  ASSERT_EQ(failures.size(), 1) << outcome;
  EXPECT_EQ(failures[0]["cause"], "the ranks did not measure in 1.5 s, their timeout");
  EXPECT_THAT(failures[0]["run"], HasSubstr("loop"));
}

TEST_F(Protocol, CyclesOfOneRunGiveNoInterval) {
  scratch.write("study.toml", "workload = 'sweep'\nsize = '1K'\nreplicates = 1\nfactors.X = [1, 2]");
  const Outcome outcome = shell("STAND_IN_GPUS=2 lab --json");
  const nlohmann::json effect = nlohmann::json::parse(outcome.out)["parts"][0]["effects"][1];
  EXPECT_EQ(effect["samples"].size(), 5U);
  EXPECT_GT(effect["ratio"], 0);
  EXPECT_EQ(effect["low"], nullptr);
}

TEST_F(Protocol, WithoutAGpuItIsRefusedBeforeAnythingIsWritten) {
  const Outcome outcome = study("STAND_IN_GPUS=0", "");
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.err, HasSubstr("lab mpi-tcp"));
  EXPECT_FALSE(std::filesystem::exists(scratch / "logs"));
}

}  // namespace
}  // namespace collsight::test
