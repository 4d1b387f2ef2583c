#include <numeric>
#include <random>

#include "import/job_log_lines.hpp"

namespace collsight::test {
namespace {

using Timeouts = JobLogs;

TEST_F(Timeouts, TheRankThatNeverReportsIsNamedInEveryGeneration) {
  for (const std::string line :
       {"[E ProcessGroupNCCL.cpp:566] [Rank #] Watchdog caught collective operation timeout: "
        "WorkNCCL(OpType=ALLREDUCE, "
        "Timeout(ms)=1800000) ran for 180010# milliseconds before timing out.",
        "[E ProcessGroupNCCL.cpp:828] [Rank #] Watchdog caught collective operation timeout: "
        "WorkNCCL(SeqNum=7, "
        "OpType=BROADCAST, Timeout(ms)=1800000) ran for 180010# milliseconds before timing out.",
        "RuntimeError: [Rank #] Caught collective operation timeout: WorkNCCL(SeqNum=7, OpType=ALLREDUCE, "
        "Timeout(ms)=1800000) ran for 180010# milliseconds before timing out.",
        "[rank#]:[E ProcessGroupNCCL.cpp:1537] [PG 0 Rank #] Timeout at NCCL work: 7, last enqueued NCCL "
        "work: 9, last "
        "completed NCCL work: 18446744073709551615.",
        "[PG 0 (default_pg) Rank #] Exception (either an error or timeout) detected by watchdog at work: 7, "
        "last enqueued "
        "NCCL work: 7, last completed NCCL work: 6.",
        "loss 2.5[rank#]:[E314 03:12:41.4 ProcessGroupNCCL.cpp:616] [Rank #] Watchdog caught collective "
        "operation "
        "timeout: WorkNCCL(SeqNum=7, OpType=ALLREDUCE, NumelIn=10"}) {
    std::string log;
    for (const char* rank : {"0", "1", "3"}) log += replaced(line, "#", rank) + '\n';
    EXPECT_THAT(found(log), ElementsAre("hang 2")) << line;
  }
}

TEST_F(Timeouts, AShortPasteAccusesNobody) {
  for (const std::vector<int>& ranks :
       std::vector<std::vector<int>>{{1}, {0, 2}, {0, 3, 4}, {0, 1, 2, 4}, {1, 3, 6, 7}}) {
    const json finding = first(timeouts_of(ranks));
    EXPECT_EQ(finding["cause"], "hang");
    EXPECT_THAT(finding["ranks"], IsEmpty()) << finding;
  }
  EXPECT_THAT(found(set_up_of(2) + timeouts_of({1})), ElementsAre("hang 0"));
}

TEST_F(Timeouts, OneHostsLogAccusesNoRankOfAnother) {
  EXPECT_THAT(found(timeouts_of({8, 9, 10, 11, 12, 13, 14, 15})), ElementsAre("hang"));
  EXPECT_THAT(found(timeouts_of({8, 9, 10, 12, 13, 14, 15})), ElementsAre("hang 11"));
  EXPECT_THAT(first(timeouts_of({0, 1, 2, 3, 4, 5, 6, 7}))["advice"], HasSubstr("If the job had more hosts"));
}

TEST_F(Timeouts, ASilentHostIsOneFindingOnceItsRanksHadTimeToReport) {
  const std::string log = set_up_of(12) + timeouts_of({0, 1, 2, 3, 8, 9, 10, 11});
  const std::string exit =
      "E0314 03:1@.118000 41100 api.py:869] failed (exitcode: -6) local_rank: 0 (pid: 700) of binary\n";
  EXPECT_THAT(first(log + replaced(exit, "@", "2:42"))["ranks"], IsEmpty());
  const json verdict = why_of(log + replaced(exit, "@", "3:42"));
  ASSERT_EQ(verdict["findings"].size(), 1);
  EXPECT_EQ(verdict["findings"][0]["ranks"], json({4, 5, 6, 7}));
  EXPECT_EQ(run("why a.log --suspect-hosts").out, "node-1\n");
}

TEST_F(Timeouts, ARankThatWasStoppedBeforeItCouldReportIsNotAccused) {
  const std::string exit =
      "E0314 03:12:@.918000 41100 api.py:869] failed (exitcode: -6) local_rank: 0 (pid: 700) of binary\n";
  const std::string log = set_up_of(4) + timeouts_of({0, 1, 3});
  EXPECT_THAT(found(log + replaced(exit, "@", "41")), ElementsAre("hang"));
  EXPECT_THAT(found(log + replaced(exit, "@", "43")), ElementsAre("hang 2"));
}

TEST_F(Timeouts, WhereAllArrivedNoRankIsAtFault) {
  const json finding = first(set_up_of(4) + timeouts_of({0, 1, 2, 3}));
  EXPECT_THAT(finding["ranks"], IsEmpty());
  EXPECT_THAT(finding.dump(), AllOf(HasSubstr("no rank is at fault"), HasSubstr("ACS")));
}

TEST_F(Timeouts, TheRankFurthestBackIsNamedUnlessMostAreThere) {
  EXPECT_THAT(found(timeouts_of({0, 1, 3}) + Timeout{2, 39}.text()), ElementsAre("hang 2"));
  EXPECT_THAT(found(timeouts_of({0, 1, 3}) + Timeout{2, 41}.text()), ElementsAre("hang"));
  // Each rank counts its messages for itself.
  EXPECT_THAT(found(timeouts_of({0, 1, 3}) + Timeout{2, 12, "RECV"}.text()), ElementsAre("hang"));
}

TEST_F(Timeouts, AnotherFunctionOrSizeIsAMismatch) {
  EXPECT_THAT(found(timeouts_of({0, 1, 3}) + Timeout{2, 40, "BROADCAST"}.text()), ElementsAre("mismatch 2"));
  EXPECT_THAT(found(timeouts_of({0, 1, 3}) + Timeout{2, 40, "ALLREDUCE", 1}.text()),
              ElementsAre("mismatch 2"));
  EXPECT_THAT(found(timeouts_of({0}) + Timeout{1, 40, "ALLREDUCE", 1}.text()), ElementsAre("mismatch"));
  std::string uneven;
  for (int rank = 0; rank < 4; ++rank) uneven += Timeout{rank, 40, "ALLTOALL_BASE", 8 + rank}.text();
  EXPECT_THAT(found(uneven), ElementsAre("hang"));
}

TEST_F(Timeouts, NumbersInAGroupAreNotTakenForTheJobsRanks) {
  std::string log;
  for (const auto& [rank, waited] : {std::pair{0, 1}, {1, 2}, {3, 3}, {0, 4}, {1, 5}, {3, 6}})
    log += fmt::format(
        "[E ProcessGroupNCCL.cpp:828] [Rank {}] Watchdog caught collective operation timeout: "
        "WorkNCCL(SeqNum=7, "
        "OpType=ALLREDUCE, Timeout(ms)=1800000) ran for 180010{} milliseconds before timing out.\n",
        rank, waited);
  EXPECT_THAT(found(log), ElementsAre("hang"));
}

TEST_F(Timeouts, AReportThatRanIntoAnotherLineIsNotSilence) {
  const std::string others = set_up_of(4) + timeouts_of({0, 1});
  const std::string second = Timeout{2}.text().substr(0, Timeout{2}.text().find('\n'));
  const std::string last = Timeout{3}.text().substr(0, Timeout{3}.text().find('\n'));
  const std::string message = nccl_line(0, "NCCL INFO Connected all rings");
  for (const std::string& torn : {second + last, second + '\n' + last + message,
                                  second + '\n' + message.substr(0, message.size() - 1) + last})
    EXPECT_THAT(first(others + torn + '\n')["summary"], HasSubstr("all 4 ranks arrived")) << torn;
}

TEST_F(Timeouts, ALineThatRayHidesIsNotSilence) {
  const json finding = first(timeouts_of({0, 1}) + replaced(Timeout{3}.text(), "timing out.",
                                                            "timing out. [repeated 2x across cluster]"));
  EXPECT_THAT(finding["ranks"], IsEmpty());
  EXPECT_THAT(finding["advice"], HasSubstr("RAY_DEDUP_LOGS"));
}

TEST_F(Timeouts, AGapInOneGroupIsNamedAndAnIdleGroupIsNot) {
  const auto in_groups = [](const std::vector<int>& ranks) {
    std::string log = set_up_of(16);
    for (const int rank : ranks)
      log += Timeout{rank, 40, "ALLREDUCE", 8, fmt::format("{}(tp)", 1 + rank / 4), rank % 4}.text();
    return log +
           "E0314 03:13:42.118000 41100 api.py:869] failed (exitcode: -6) local_rank: 0 (pid: 704) of "
           "binary\n";
  };
  EXPECT_THAT(found(in_groups({4, 6, 7})), ElementsAre("hang 5"));
  EXPECT_THAT(first(in_groups({4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15}))["ranks"], IsEmpty());
}

TEST_F(Timeouts, MostRanksAreNotBlamedForACallThatOnlyOneMade) {
  std::string log = Timeout{0}.text();
  for (int rank = 1; rank < 4; ++rank)
    log += fmt::format(
        "[rank{0}]:[E314 03:12:42.1 ProcessGroupNCCL.cpp:1746] [PG ID 0 PG GUID 0(default_pg) Rank {0}] "
        "Received a dump signal due to a collective timeout from  rank 0. Last enqueued NCCL work: 39, last "
        "completed NCCL work: 39.\n",
        rank);
  EXPECT_EQ(first(log)["summary"], "The job hangs in a call that only rank 0 made.");
}

TEST_F(Timeouts, SlurmsLabelsNumberTheRanksOfAnOldPyTorch) {
  std::string log;
  for (const int task : {4, 6, 7})
    log += fmt::format(
        "{}: [E ProcessGroupNCCL.cpp:828] [Rank {}] Watchdog caught collective operation timeout: "
        "WorkNCCL(SeqNum=7, OpType=ALLREDUCE, Timeout(ms)=1800000) ran for 1800100 milliseconds before "
        "timing out.\n",
        task, task - 4);
  EXPECT_THAT(found(log), ElementsAre("hang 5"));
}

TEST_F(Timeouts, NumbersOfGroupsWithNoNameAreNotCompared) {
  const std::string line =
      "[E ProcessGroupNCCL.cpp:458] [Rank {}] Watchdog caught collective operation timeout: "
      "WorkNCCL(SeqNum={}, OpType=ALLREDUCE, Timeout(ms)=1800000) ran for 1800100 milliseconds before timing "
      "out.\n";
  EXPECT_THAT(found(fmt::format(fmt::runtime(line), 0, 9000) + fmt::format(fmt::runtime(line), 7, 6000)),
              ElementsAre("hang"));
}

TEST_F(Timeouts, InAnyLayoutAndOrderOnlyTheStuckRankIsNamed) {
  std::mt19937 random(16);  // NOLINT(cert-msc51-cpp,cert-msc32-c)
  for (int round = 0; round < 24; ++round) {
    const int width = 2 << (round % 3);
    const int ranks = width * (2 + static_cast<int>(random() % 7));
    const int stuck = static_cast<int>(random() % ranks);
    std::vector<int> order(static_cast<std::size_t>(ranks));
    std::iota(order.begin(), order.end(), 0);
    std::ranges::shuffle(order, random);
    std::string log = set_up_of(ranks);
    for (const int rank : order) {
      if (rank == stuck) continue;
      const bool beside_it = rank / width == stuck / width;
      const std::string group =
          beside_it ? fmt::format("{}(tp)", 1 + rank / width) : fmt::format("{}(dp)", 100 + rank % width);
      log +=
          Timeout{rank, beside_it ? 900 : 40, "ALLREDUCE", 8, group, beside_it ? rank % width : rank / width}
              .text();
    }
    const json verdict = why_of(log);
    ASSERT_THAT(findings_in(verdict), ElementsAre(fmt::format("hang {}", stuck))) << round;
    EXPECT_EQ(verdict["findings"][0]["host"], host_of_rank(stuck));
  }
}

TEST_F(Timeouts, TheRankThatNeverPublishedItsIdIsNamed) {
  const std::string line =
      "[rank#]: torch.distributed.DistBackendError: [1] is setting up NCCL communicator and retrieving "
      "ncclUniqueId from [0] "
      "via c10d key-value store by key '0', but store->get('0') got error: ";
  EXPECT_THAT(found(replaced(line, "#", "1") + "Socket Timeout\n"), ElementsAre("hang 0"));
  EXPECT_THAT(found(replaced(line, "#", "5") + "Socket Timeout\n"), ElementsAre("hang"));
  EXPECT_THAT(found(replaced(line, "#", "1") + "Connection reset by peer\n"), ElementsAre("error"));
}

}  // namespace
}  // namespace collsight::test
