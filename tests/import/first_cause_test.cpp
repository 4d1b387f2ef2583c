#include "base/transformed.hpp"
#include "import/job_log_lines.hpp"
#include "import/streams/pattern_set.hpp"
#include "model/known_errors.hpp"

namespace collsight::test {
namespace {

using FirstCause = JobLogs;

const std::string kXid = "[51234.118230] NVRM: Xid (PCI:0000:4b:00): 79, GPU has fallen off the bus.\n";

std::string lost_peer(int rank) {
  return nccl_line(rank,
                   "misc/socket.cc:50 NCCL WARN socketProgress: Connection closed by remote peer node-1<4>");
}

TEST(KnownErrors, EachRowIsTheFirstToFitItsSample) {
  const std::span<const ErrorWording> rows = error_wordings();
  const imports::PatternSet patterns(transformed(rows, &ErrorWording::pattern));
  std::vector<imports::PatternMatch> matches;
  ASSERT_GT(rows.size(), 300);
  for (const ErrorWording& row : rows) {
    // Only every fourth place of a line is looked up.
    for (const std::size_t shift : {0, 1, 2, 3}) {
      const std::string line = std::string(shift, ' ') + std::string(row.sample);
      patterns.match(line, matches);
      EXPECT_EQ(matches.empty() ? "none" : rows[matches.front().pattern].pattern, row.pattern) << line;
    }
    EXPECT_TRUE(row.error->documented.starts_with("https://") && row.error->remedy.ends_with('.'))
        << row.error->name;
  }
}

TEST_F(FirstCause, TheSampleOfEachKnownErrorGivesItsRemedy) {
  const KnownError* last = nullptr;
  for (const ErrorWording& row : error_wordings()) {
    if (std::exchange(last, row.error) == row.error) continue;
    const json findings = why_of(set_up_of(2) + std::string(row.sample) + '\n').at("findings");
    if (row.error->weight == ErrorWeight::harmless) {
      EXPECT_THAT(findings, IsEmpty()) << row.sample;
    } else {
      EXPECT_THAT(findings.empty() ? json("") : findings[0]["advice"], HasSubstr(row.error->remedy))
          << row.sample;
    }
  }
}

TEST_F(FirstCause, AdviceFitsTheError) {
  EXPECT_THAT(
      first(nccl_line(0, "transport/nvls.cc:158 NCCL WARN Cuda failure 1 'invalid argument'"))["advice"],
      HasSubstr("Fabric Manager"));
  const std::string line = "misc/ibvwrap.cc:182 NCCL WARN Call to ibv_reg_mr_iova2 failed with error ";
  EXPECT_THAT(first(nccl_line(0, line + "Bad address"))["advice"],
              AllOf(HasSubstr("GPUDirect"), Not(HasSubstr("memlock"))));
  EXPECT_THAT(first(nccl_line(0, line + "Cannot allocate memory"))["advice"], HasSubstr("memlock"));
}

TEST_F(FirstCause, AnUnknownExceptionIsQuotedWithTheJobsOwnLine) {
  for (const std::string prefix : {"[rank5]: ", "", "ERROR 03-14 03:12:41 [core.py:7] ", "(Worker pid=9) "}) {
    for (const std::string exception : {"ValueError: odd batch", "StopIteration", "_queue.Empty"}) {
      const json finding = first(traceback(prefix, exception));
      EXPECT_THAT(finding["summary"], testing::EndsWith("failed: " + exception)) << prefix;
      EXPECT_EQ(finding["details"]["caller"], "/job/train.py:31 in step") << prefix;
    }
  }
}

TEST_F(FirstCause, AnExceptionThatOnlyQuotesAnotherIsPassedOver) {
  EXPECT_THAT(first(traceback("[rank1]: ", "OSError: Caught OSError in DataLoader worker process 0.") +
                    traceback("[rank1]: ", "OSError: image file is truncated"))["summary"],
              HasSubstr("truncated"));
}

TEST_F(FirstCause, VictimsAreNotBlamedWhateverTheyPrintAfterwards) {
  const std::string victim = lost_peer(0) + traceback("[rank0]: ", "RuntimeError: cannot save");
  EXPECT_THAT(found(set_up_of(8) + victim + traceback("[rank5]: ", "KeyError: 'x'")), ElementsAre("error 5"));
  const json alone = first(set_up_of(8) + victim);
  EXPECT_THAT(alone["ranks"], IsEmpty());
  EXPECT_THAT(alone["summary"], HasSubstr("look on node-1"));
  EXPECT_THAT(found(timeouts_of({0, 1, 3}) +
                    traceback("[rank0]: ", "RuntimeError: CUDA error: unspecified launch failure")),
              ElementsAre("hang 2"));
}

TEST_F(FirstCause, AnErrorOfMostRanksAccusesNone) {
  std::string log = set_up_of(4);
  for (const char* rank : {"0", "1", "3"}) log += traceback(fmt::format("[rank{}]: ", rank), "KeyError: 'x'");
  EXPECT_THAT(first(log)["ranks"], IsEmpty());
}

TEST_F(FirstCause, AnErrorThatTheJobGotOverIsOnlyANote) {
  const std::string caught = set_up_of(4) + traceback("", "ConnectionError: upload failed") + progress(300);
  const json running = why_of(caught);
  EXPECT_EQ(running["verdict"], "undecided");
  EXPECT_THAT(running["notes"].dump(), HasSubstr("upload failed"));
  EXPECT_THAT(found(caught + timeouts_of({0, 1, 3})), ElementsAre("hang 2"));
  EXPECT_THAT(
      found(set_up_of(4) + "Exception ignored in: <function close>\n" + traceback("", "OSError: closed")),
      IsEmpty());
  EXPECT_THAT(found(set_up_of(4) + "mean squared error: 0.3\nTest Error: 4.1\n"), IsEmpty());
}

TEST_F(FirstCause, ATracebackAfterWhichProgressGoesOnIsNoFailure) {
  const std::string printed = progress(20) + traceback("", "ValueError: odd");
  const json verdict = why_of(printed + progress(3));
  EXPECT_EQ(verdict["verdict"], "undecided");
  EXPECT_THAT(verdict["notes"].dump(), HasSubstr("ValueError: odd"));
  const std::string snippet =
      "Traceback (most recent call last):\n  File \"<string>\", line 3, in <module>\nKeyError: 'a'\n";
  EXPECT_THAT(found(progress(20) + snippet + progress(1)), IsEmpty());
  for (const std::string& ending :
       {progress(2), std::string("Job ID: 91\nNodes: 2\nCores per node: 8\nMemory used: 2 GB\n"),
        progress(3) + traceback("", "ValueError: odd"),
        progress(3) + "srun: error: node-0: task 0: Exited with exit code 1\n"})
    EXPECT_THAT(first(printed + ending)["summary"], HasSubstr("ValueError: odd")) << ending;
}

TEST_F(FirstCause, AnXidWithNoDateThatTheKernelLongOutlivedIsOnlyQuoted) {
  scratch.write("job.log", set_up_of(8) + timeouts_of({0, 1, 2, 3, 4, 6, 7}));
  scratch.write("dmesg", kXid + "[851234.000001] eth0: renamed from veth1\n");
  const json verdict = why("job.log dmesg");
  EXPECT_THAT(findings_in(verdict), ElementsAre("hang 5"));
  EXPECT_THAT(verdict["findings"].dump(), HasSubstr("fallen off the bus"));
  for (const std::string& later : {std::string("[55000.000001] eth0: up\n"), replaced(kXid, "[5", "[85")}) {
    scratch.write("dmesg", kXid + later);
    EXPECT_THAT(findings_in(why("job.log dmesg")), ElementsAre("gpu_fault 5")) << later;
  }
}

TEST_F(FirstCause, AnExceptionThatWasCaughtDoesNotOutrankTheFailure) {
  const std::string hang = timeouts_of({0, 1, 3});
  for (const std::string& caught :
       {traceback("", "ImportError: apex"),
        traceback("[rank1]:W0314 03:02:41.1 dynamo.py:9] ", "RuntimeError: cannot compile"),
        "2026-03-14 01:00:00 | ERROR | CUDA out of memory. Tried to allocate 2 GiB\n" + progress(3)})
    EXPECT_THAT(found(set_up_of(4) + caught + hang), ElementsAre("hang 2")) << caught;
  EXPECT_THAT(found(set_up_of(4) + "Exception in thread Uploader:\n" + traceback("", "OSError: no route") +
                    "node-0: rank 2 died from signal 9\n"),
              ElementsAre("dead_rank 2"));
  EXPECT_THAT(first(traceback("[rank1]: ", "KeyError: 'cache'") +
                    "[rank1]: During handling of the above exception, another exception occurred:\n" +
                    traceback("[rank1]: ", "ValueError: no data"))["summary"],
              HasSubstr("no data"));
}

TEST_F(FirstCause, DestroyedCommunicatorsHideNoFailure) {
  std::string ended = set_up_of(2);
  for (const int rank : {0, 1})
    ended += nccl_line(rank, fmt::format("NCCL INFO comm 0x5 rank {} nranks 2 - Destroy COMPLETE", rank));
  EXPECT_EQ(why_of(ended + lost_peer(0))["verdict"], "healthy");
  EXPECT_EQ(why_of(ended + progress(100))["verdict"], "undecided");
  for (const std::string& last :
       {traceback("", "KeyboardInterrupt"), std::string("ERROR: loss is NaN\n"),
        std::string("MPI_ABORT was invoked on rank 1 in communicator MPI_COMM_WORLD\n")})
    EXPECT_EQ(first(ended + last)["cause"], "error") << last;
}

TEST_F(FirstCause, ALaunchersWordCountsOnlyForAllItsProcesses) {
  const std::string begun =
      "[INFO] process 7 spawned with command: a\n[INFO] process 8 spawned with command: a\n" +
      traceback("", "OSError: busy") + progress(300) + "[INFO] Process 7 exits successfully.\n";
  EXPECT_EQ(why_of(begun)["verdict"], "undecided");
  EXPECT_EQ(
      why_of(begun +
             "[INFO] Process 8 exits successfully.\njob.sh: line 9: 77 Killed nvidia-smi dmon\n")["verdict"],
      "healthy");
}

TEST_F(FirstCause, AnXidOfAnotherHostOrALaterTimeIsOnlyANote) {
  scratch.write("job.log", set_up_of(8) + timeouts_of({0, 1, 2, 3, 4, 6, 7}));
  for (const std::string head : {"Mar 14 03:05:00 node-9 kernel: ", "Mar 14 04:05:00 node-1 kernel: "}) {
    scratch.write("dmesg", head + kXid);
    EXPECT_THAT(findings_in(why("job.log dmesg")), ElementsAre("hang 5")) << head;
  }
}

TEST_F(FirstCause, TheTimeLimitIsTheCauseOnlyIfNothingFailedBefore) {
  const std::string limit =
      "slurmstepd: error: *** JOB 9 ON node-0 CANCELLED AT 2026-03-14T03:12:41 DUE TO TIME LIMIT ***\n";
  const std::string retries =
      nccl_line(4, "transport/net_ib.cc:1 NCCL WARN NET/IB : Got completion with error 12, opcode 1");
  EXPECT_EQ(first(retries + limit)["details"]["error"]["name"], "ib_retry_exceeded");
  EXPECT_EQ(first(limit + retries)["details"]["error"]["name"], "time_limit");
}

TEST_F(FirstCause, TheEarliestExitIsFirstWhateverTheOrderOfTheSummaries) {
  std::string log;
  for (const auto& [rank, second] : {std::pair{0, 52}, {4, 11}})
    log += fmt::format(
        "  time      : 2026-03-14_03:12:{}\n  rank      : {} (local_rank: 0)\n  exitcode  : 1 (pid: 7{})\n",
        second, rank, rank);
  EXPECT_THAT(found(log), ElementsAre("error 4"));
}

TEST_F(FirstCause, ALogThatWasPastedAsOneLineStillHasItsError) {
  EXPECT_THAT(first(replaced(traceback("", "RuntimeError: CUDA error: out of memory").substr(35), "\n",
                             " "))["summary"],
              HasSubstr("ran out of memory"));
  EXPECT_THAT(first("File \"a.py\", line 1, in f DistBackendError: NCCL error Last error: Connect to "
                    "192.0.2.1<4> failed : No route to host\n")["summary"],
              HasSubstr("no route"));
}

TEST_F(FirstCause, AStuckWatchdogIsAccusedOnlyIfOthersWaitForIt) {
  const std::string stuck =
      set_up_of(4) + "[rank1]:[E ProcessGroupNCCL.cpp:1316] [PG 0 Rank 1] Heartbeat monitor timed out!\n";
  EXPECT_THAT(first(stuck)["ranks"], IsEmpty());
  EXPECT_THAT(found(stuck + timeouts_of({0, 2, 3})), ElementsAre("hang 1"));
}

TEST_F(FirstCause, SlurmsNameIsNoPartOfTheHosts) {
  EXPECT_EQ(first("slurmstepd-gpu-15: error: Detected 1 oom-kill event(s) in StepId=9.0.\n")["host"],
            "gpu-15");
}

TEST_F(FirstCause, ALogWithAFailureIsNotSaidToLackOne) {
  EXPECT_THAT(
      why_of(nccl_line(0, "misc/socket.cc:441 NCCL WARN socketFinalizeAccept: wrong type 4 != 3")).dump(),
      AllOf(HasSubstr("settings_differ"), Not(HasSubstr("neither a failure"))));
}

TEST_F(FirstCause, ATrailCountsOnlyIfItReachesTheCaller) {
  const std::string low = nccl_line(1, "NCCL INFO misc/socket.cc:564 -> 2");
  EXPECT_THAT(found(set_up_of(4) + low), IsEmpty());
  EXPECT_THAT(found(set_up_of(4) + nccl_line(1, "NCCL INFO transport/net.cc:515 -> 3")), IsEmpty());
  EXPECT_THAT(found(set_up_of(4) + nccl_line(1, "NCCL INFO transport/net.cc:515 -> 2")), testing::SizeIs(1));
  const json finding = first(low + nccl_line(1, "NCCL INFO init.cc:1303 -> 2"));
  EXPECT_EQ(finding["host"], "node-0");
  EXPECT_EQ(finding["details"]["line"]["text"], "misc/socket.cc:564 -> 2");
}

TEST_F(FirstCause, EachLauncherNamesTheRankThatWasKilled) {
  for (const std::string lines :
       {"srun: error: node-1: task 5: Killed\nsrun: Terminating StepId=9.0\nsrun: error: node-0: tasks 0-3: "
        "Killed\n",
        "mpirun noticed that process rank 5 with PID 0 on node node-1 exited on signal 9 (Killed).\n",
        "prterun noticed that process rank 5 with PID 705 on node node-1 exited on\nsignal 9 (Killed).\n",
        "=   RANK 5 PID 705 RUNNING AT node-1\n=   KILLED BY SIGNAL: 9 (Killed)\n=   RANK 6 PID 706 RUNNING "
        "AT node-1\n=   KILLED BY SIGNAL: 9 (Killed)\n",
        "  Process name: [[123,1],5]\n  Exit code:    137\n", "node-1: rank 5 died from signal 9\n",
        "[rank: 5] Child process with PID 705 terminated with code -9. Forcefully terminating all other "
        "processes\n",
        "E0314 03:13:02.118000 41100 api.py:869] failed (exitcode: -9) local_rank: 1 (pid: 705) of binary: "
        "python\n"}) {
    const json finding = first(set_up_of(8) + lost_peer(0) + lines);
    EXPECT_EQ(json({finding["cause"], finding["ranks"], finding["host"]}), json({"dead_rank", {5}, "node-1"}))
        << lines;
  }
}

TEST_F(FirstCause, ATaskThatIsALauncherIsNoRank) {
  const json finding =
      first("srun: error: node-1: task 1: Killed\nsrun: error: node-0: task 0: Exited with exit code 1\n");
  EXPECT_THAT(finding["ranks"], IsEmpty());
  EXPECT_EQ(finding["host"], "node-1");
}

TEST_F(FirstCause, TheKernelSaysWhyARankDied) {
  scratch.write("job.log", set_up_of(8) + "node-1: rank 5 died from signal 9\n");
  scratch.write("dmesg", "Mar 14 03:12:40 node-1 kernel: Out of memory: Killed process 705 (python)\n");
  const json killed = why("job.log dmesg");
  EXPECT_THAT(findings_in(killed), ElementsAre("dead_rank 5"));
  EXPECT_THAT(killed["findings"][0]["summary"], HasSubstr("ran out of memory"));
  EXPECT_EQ(run("why job.log dmesg --suspect-hosts").out, "");
}

TEST_F(FirstCause, AnXidExplainsAHangButNoException) {
  scratch.write("dmesg", kXid);
  scratch.write("job.log", set_up_of(8) + timeouts_of({0, 1, 2, 3, 4, 6, 7}));
  EXPECT_THAT(findings_in(why("job.log dmesg")), ElementsAre("gpu_fault 5"));
  EXPECT_EQ(run("why job.log dmesg --suspect-hosts").out, "node-1\n");
  scratch.write("dmesg", "[Sat Mar  7 03:12:40 2026] " + kXid.substr(kXid.find("NVRM")));
  EXPECT_THAT(findings_in(why("job.log dmesg")), ElementsAre("hang 5"));
  EXPECT_THAT(why("job.log dmesg")["notes"].dump(), HasSubstr("fallen off the bus"));
  scratch.write("dmesg", kXid);
  scratch.write("job.log", traceback("[rank5]: ", "KeyError: 'x'"));
  EXPECT_THAT(findings_in(why("job.log dmesg")), ElementsAre("error 5"));
}

TEST_F(FirstCause, ThePeerThatSeveralHostsCannotReachIsSuspect) {
  std::string log = set_up_of(12);
  for (const int rank : {0, 8})
    log += nccl_line(rank,
                     "transport/net_ib.cc:1 NCCL WARN NET/IB : Got completion from peer node-1<4> with error "
                     "12, opcode 0");
  EXPECT_THAT(found(log), ElementsAre("error"));
  EXPECT_EQ(run("why a.log --suspect-hosts").out, "node-1\n");
}

TEST_F(FirstCause, SocketsNeverOutrankTheFailure) {
  const std::string sockets =
      nccl_line(0, "NCCL INFO Using network Socket") + nccl_line(4, "NCCL INFO Using network Socket");
  EXPECT_THAT(found(sockets +
                    nccl_line(4, "init.cc:1 NCCL WARN Mismatched NCCL version detected : rank 4 version 2")),
              ElementsAre("settings_differ", "transport_fallback"));
}

TEST_F(FirstCause, EachRanksOwnFileIsOfOneJob) {
  for (const int rank : {0, 1, 3})
    scratch.write(fmt::format("logs/{}/stderr.log", rank), Timeout{rank}.text());
  EXPECT_THAT(findings_in(why("logs")), ElementsAre("hang 2"));
  scratch.write("logs/2/stderr.log", traceback("[rank2]: ", "KeyError: 'x'"));
  EXPECT_THAT(findings_in(why("logs")), ElementsAre("error 2"));
}

TEST_F(FirstCause, AGoodBenchmarkDoesNotHideTheJobAfterIt) {
  EXPECT_THAT(found(TestsLog().text() + traceback("[rank1]: ", "KeyError: 'x'")), ElementsAre("error 1"));
}

TEST_F(FirstCause, WhatABenchmarkFailedWithOutranksItsLaunchersStop) {
  const json finding =
      first(set_up_of(8) +
            "5: node-1: Test CUDA failure common.cu:297 'uncorrectable ECC error encountered'\n"
            "srun: error: node-1: task 5: Exited with exit code 2\nsrun: Terminating StepId=9.0\n"
            "srun: error: node-1: task 4: Terminated\n"
            "0: slurmstepd: error: *** STEP 9.0 ON node-0 CANCELLED AT 2026-03-14T03:12:41 ***\n");
  EXPECT_EQ(json({finding["cause"], finding["ranks"], finding["host"]}), json({"gpu_fault", {5}, "node-1"}));
}

TEST_F(FirstCause, AServersWorkerHasARankOnlyInTheFirstEngine) {
  const std::string died =
      " pid=9) ERROR [x.py:2] Worker proc VllmWorker-1 died unexpectedly, shutting down executor.\n";
  EXPECT_THAT(found("(EngineCore_DP0" + died + traceback("", "RuntimeError: Executor failed.")),
              ElementsAre("dead_rank 1"));
  EXPECT_THAT(first("(EngineCore_DP1" + died)["ranks"], IsEmpty());
  EXPECT_EQ(first(traceback("", "KeyError: 'a'") + "(EngineCore_DP0" + died)["cause"], "error");
}

TEST_F(FirstCause, APluginsWarningCountsWithoutItsProcess) {
  EXPECT_THAT(
      first("get_request:1411 NCCL WARN NET/OFI Odd status\ninit.cc:290 NCCL WARN Later\n")["summary"],
      HasSubstr("Odd status"));
}

TEST_F(FirstCause, ABenchmarkWithAHeaderAndNoRowHangs) {
  const std::string log = TestsLog().text();
  EXPECT_THAT(first(log.substr(0, log.find("        1024")))["advice"], HasSubstr("IOMMU"));
}

TEST_F(FirstCause, ATornLineMakesNoHost) {
  const json verdict =
      why_of(set_up_of(2) + "loss 1" + nccl_line(1, "init.cc:1 NCCL WARN Cuda failure 'unknown error'"));
  EXPECT_EQ(verdict["source"]["facts"]["Hosts"], "node-0");
  EXPECT_EQ(verdict["findings"][0]["summary"].get<std::string>().substr(0, 15), "Rank 1 (node-0)");
}

}  // namespace
}  // namespace collsight::test
