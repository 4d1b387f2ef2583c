// Time that a recording does not show is neither work nor health.
#include "analysis/diagnose/diagnosed.hpp"

namespace collsight::test {
namespace {

using format::kBroadcastCode;

constexpr int kTurns = 30;
constexpr std::uint8_t kAllReduceCode = 4;

Nanos turn_at(int turn) { return Script::kThen + turn * 100ms; }

format::OpRecord untimed(format::OpRecord op, std::uint8_t flags = 0) {
  op.flags = flags;
  return op;
}

void only_call(SegmentBuilder& builder, Nanos time, std::uint8_t function = kAllReduceCode) {
  builder.add(time, format::CallRecord{builder.next_id(), 1, function});
}

/// The ranks of communicator 1 arrive at `time` but for the `late` ones, and leave together.
void meet(Script& job, int ranks, Nanos time, std::initializer_list<int> late = {}, Nanos lag = 40ms) {
  const Nanos end = time + (late.size() == 0 ? 0ms : lag) + 1ms;
  for (int rank = 0; rank < ranks; ++rank) {
    const Nanos start = time + (std::ranges::count(late, rank) > 0 ? lag : 0ms);
    job.finished(rank, start, all_reduce(1), end - start);
  }
}

/// Makes communicator 2 of ranks 0 and 1, 2 and 3, and so on.
void make_pairs(Script& job, int ranks) {
  for (int rank = 0; rank < ranks; ++rank) job[rank].communicator(0xb + rank / 2, rank % 2, 2);
}

Diagnosis after_all_turns(Script& job) { return job.killed_at(turn_at(kTurns)); }

TEST(Unreported, ARankThatSkipsASymmetricCallIsTheOneThatHangs) {
  Script job(4);
  for (int rank = 0; rank < 4; ++rank) {
    for (int turn = 0; turn < (rank == 3 ? 4 : 5); ++turn) only_call(job[rank], turn_at(turn));
  }
  EXPECT_EQ(culprits(job.killed_at(30s)), "hang 3");
}

TEST(Unreported, CallsMatchAmongReportedOnesAndAllToAlls) {
  Script job(2);
  for (int turn = 0; turn < kTurns; ++turn) {
    for (const int rank : {0, 1}) {
      only_call(job[rank], turn_at(turn), kBroadcastCode);
      for (const std::uint8_t way : {format::kSendCode, format::kRecvCode}) {
        for (const int peer : {0, 1}) job[rank].enqueue(turn_at(turn) + 1ms, untimed(message(1, way, peer)));
      }
      only_call(job[rank], turn_at(turn) + 2ms);
    }
    meet(job, 2, turn_at(turn) + 50ms);
  }
  const Diagnosis diagnosis = after_all_turns(job);
  EXPECT_EQ(culprits(diagnosis), "undecided");
  EXPECT_EQ(diagnosis.ops, 10 + 4 * kTurns);
}

TEST(Unreported, OneCallInEachIterationIsEnoughToHideALateRank) {
  Script job(4);
  for (int turn = 0; turn < kTurns; ++turn) {
    for (int rank = 0; rank < 4; ++rank) only_call(job[rank], turn_at(turn) + (rank == 3 ? 40ms : 0ms));
    for (const Nanos after : {50ms, 60ms, 70ms}) meet(job, 4, turn_at(turn) + after);
  }
  const Diagnosis diagnosis = after_all_turns(job);
  EXPECT_EQ(culprits(diagnosis), "undecided");
  EXPECT_THAT(words_of(diagnosis), HasSubstr("may hide a late rank"));
}

TEST(Unreported, ABroadcastInEachIterationDoesNotShieldALateRank) {
  Script job(4);
  for (int turn = 0; turn < kTurns; ++turn) {
    for (int rank = 0; rank < 4; ++rank) only_call(job[rank], turn_at(turn), kBroadcastCode);
    meet(job, 4, turn_at(turn) + 70ms, {2}, 20ms);
  }
  EXPECT_EQ(culprits(after_all_turns(job)), "late_rank 2");
}

TEST(Unreported, ARankThatDroppedCallsIsNotTakenForBehind) {
  Script job(3);
  for (int rank = 0; rank < 3; ++rank) {
    for (int turn = 0; turn < (rank == 1 ? 3 : 6); ++turn) only_call(job[rank], turn_at(turn));
  }
  job.ends(1, 1s, WriterState::exited, 3);
  EXPECT_EQ(culprits(job.killed_at(30s)), "undecided");
}

TEST(Unseen, ARankThatWaitedInAnUntimedCollectiveIsNotBlamed) {
  for (const bool late_call : {true, false}) {
    Script job(8);
    make_pairs(job, 8);
    for (int turn = 0; turn < kTurns; ++turn) {
      for (int rank = 0; rank < 8; ++rank)
        job[rank].enqueue(turn_at(turn) + (rank == 3 && late_call ? 40ms : 0ms), untimed(all_reduce(2)));
      meet(job, 8, turn_at(turn) + 50ms, {2, 3});
    }
    EXPECT_EQ(culprits(after_all_turns(job)), late_call ? "late_rank 3" : "undecided");
  }
}

TEST(Unseen, AnUntimedCallOnAnotherStreamLastsUntilItsPeersGotToIt) {
  // Ranks 2 and 3 share the untimed call. Rank 3 is late for a timed one beside it, and 2 for the next.
  Script job(8);
  make_pairs(job, 8);
  for (int rank = 0; rank < 8; ++rank) job[rank].communicator(0x20 + rank % 4, rank / 4, 2);
  for (int turn = 0; turn < kTurns; ++turn) {
    for (int rank = 0; rank < 8; ++rank) {
      job[rank].enqueue(turn_at(turn), untimed(all_reduce(2)));
      const Nanos start = turn_at(turn) + (rank == 3 ? 41ms : 1ms);
      job.finished(rank, start, all_reduce(3), turn_at(turn) + (rank % 4 == 3 ? 42ms : 2ms) - start);
      const Nanos next = turn_at(turn) + (rank % 4 == 3 || rank == 2 ? 43ms : 3ms);
      job.finished(rank, next, all_reduce(1), turn_at(turn) + 44ms - next);
    }
  }
  Trace trace = job.trace(turn_at(kTurns));
  // On one stream the call would have been over, and rank 2 at work.
  EXPECT_THAT(culprits(diagnose(trace)), HasSubstr("late_rank 2"));
  for (Communicator& comm : trace.communicators) {
    for (Member& member : comm.members) {
      for (Op& op : member.collectives) op.stream = op.timed() ? 1 : 2;
    }
  }
  EXPECT_EQ(culprits(diagnose(trace)), "undecided");
}

/// One rank of four is late by `lag` in each turn.
Trace with_late_rank(Nanos lag) {
  Script job(4);
  for (int turn = 0; turn < kTurns; ++turn) meet(job, 4, Script::kThen + turn * 8 * lag, {2}, lag);
  return job.trace(Script::kThen + kTurns * 8 * lag);
}

TEST(Unseen, NobodyIsBlamedWhereCopyEnginesMayHaveRunCollectivesUnreported) {
  for (const auto& [version, policy, expected] : {std::tuple("2.28.9", "2", "undecided"),
                                                  {"2.28.9", "1", "late_rank 2"},
                                                  {"2.29.2", "2", "late_rank 2"}}) {
    Trace trace = with_late_rank(10ms);
    for (Rank& rank : trace.ranks) rank.settings = {{"nccl_version", version}, {"NCCL_CTA_POLICY", policy}};
    EXPECT_EQ(culprits(diagnose(trace)), expected) << version << ' ' << policy;
  }
}

TEST(Unseen, AnMpiRanksSlowSendOutsideTheRecordedCallsIsNotWork) {
  for (const Nanos sending : {10ms, 1ms}) {
    Trace trace = with_late_rank(10ms);
    for (Rank& rank : trace.ranks) rank.library = "mpi";
    for (const Op& op : trace.communicators.at(0).members.at(2).collectives)
      trace.ranks[2].socket_moves.push_back({op.start - sending, op.start, 8, 0, 3, true});
    EXPECT_EQ(culprits(diagnose(trace)), sending == 10ms ? "undecided" : "late_rank 2");
  }
}

TEST(Unseen, ThreadsOnOneGpuAreNotBlamedForLessThanOneTurnOnACpu) {
  for (const Nanos lag : {500us, 2000us}) {
    Trace trace = with_late_rank(lag);
    ASSERT_THAT(culprits(diagnose(trace)), HasSubstr("late_rank 2"));
    for (Rank& rank : trace.ranks) std::tie(rank.gpu, rank.pid) = std::pair("GPU-0", 7);
    EXPECT_EQ(std::ranges::count(diagnose(trace).findings, Cause::late_rank, &Finding::cause),
              lag == 500us ? 0 : 1);
  }
}

TEST(Unseen, ARankThatWaitedToReceiveFromOneWithNoRecordingIsNotBlamed) {
  Script job(5);
  for (int turn = 0; turn < kTurns; ++turn) {
    job.finished(2, turn_at(turn), message(1, format::kRecvCode, 4), 40ms);
    meet(job, 5, turn_at(turn) + 1ms, {2, 4});
  }
  job.ends(4, turn_at(kTurns), WriterState::open);
  std::filesystem::remove(job[4].path());
  EXPECT_EQ(culprits(after_all_turns(job)), "undecided");
}

/// Rank 2 waits for rank 3 in their own communicator, and is then late for one that rank 3 is not in.
class Victim : public testing::Test {
 protected:
  Victim() {
    for (const int rank : {2, 3}) job[rank].communicator(0xb, rank - 2, 2);
    for (const int rank : {0, 1, 2}) job[rank].communicator(0xc, rank, 3);
  }

  /// `lost` ranks have no record of the turn in their own communicator.
  void turn(int number, std::initializer_list<int> lost, Algorithm algorithm = Algorithm::ring) {
    const Nanos time = turn_at(number);
    for (const int rank : {2, 3}) {
      if (std::ranges::count(lost, rank) > 0) continue;
      format::OpRecord op = all_reduce(2);
      op.id = job[rank].next_id();
      op.seq = op.order = static_cast<std::uint32_t>(number);
      op.algorithm = static_cast<std::uint8_t>(algorithm);
      const Nanos start = time + (rank == 3 ? 40ms : 0ms);
      job[rank].add(start, op);
      job[rank].start(start, op.id);
      job[rank].end(algorithm == Algorithm::tree ? start + 50us : time + 41ms, op.id);
    }
    for (const int rank : {0, 1}) job.finished(rank, time + 2ms, all_reduce(2), 41ms);
    job.finished(2, time + 42ms, all_reduce(3));
  }

  Script job{4};
};

TEST_F(Victim, IsNotBlamedForTheTimeBeforeItsCulpritsRecordingBegins) {
  for (int number = 0; number < kTurns; ++number) number < kTurns - 2 ? turn(number, {3}) : turn(number, {});
  EXPECT_EQ(culprits(after_all_turns(job)), "undecided");
}

TEST_F(Victim, IsNotBlamedForWaitsThatItDropped) {
  for (int number = 0; number < kTurns; ++number)
    number < 2 || number >= kTurns - 2 ? turn(number, {}) : turn(number, {2, 3});
  for (const int rank : {2, 3}) job.ends(rank, turn_at(kTurns), WriterState::closed, 100);
  EXPECT_EQ(culprits(after_all_turns(job)), "undecided");
}

TEST_F(Victim, IsNotBlamedInATreeWhoseRootHasNoRecording) {
  for (int number = 0; number < kTurns; ++number) turn(number, {}, Algorithm::tree);
  job.ends(3, turn_at(kTurns), WriterState::open);
  std::filesystem::remove(job[3].path());
  EXPECT_EQ(culprits(after_all_turns(job)), "undecided");
}

TEST(Unseen, WhereOnlySomeCollectivesAreTimedTheyStandForAll) {
  for (const Nanos lag : {0us, 1000us}) {
    Script job(4);
    for (int at = 0; at < 1000; ++at) {
      const Nanos time = Script::kThen + at * 3ms;
      for (int rank = 0; at % 20 != 0 && rank < 4; ++rank) job[rank].enqueue(time, untimed(all_reduce(1)));
      if (at % 20 == 0) meet(job, 4, time, {1}, lag);
    }
    const Diagnosis diagnosis = after_all_turns(job);
    ASSERT_EQ(culprits(diagnosis), lag == 0us ? "healthy" : "late_rank 1");
    for (const Finding& finding : diagnosis.findings) {
      EXPECT_NEAR(share(finding.lost.value_or(0s), 1s), 1, 0.25);
      EXPECT_THAT(describe(finding).summary, HasSubstr("cost the others about"));
    }
  }
}

TEST(Unseen, AfterTheDiskFillsAHangIsNotBlamedOnTheRanksThatDroppedEvents) {
  for (const int recorded : {2, 3}) {
    Script job(4);
    for (int rank = 0; rank < recorded; ++rank) job.begun(rank, Script::kThen, all_reduce(1));
    for (int rank = recorded; rank < 4; ++rank) job.ends(rank, 30s, WriterState::open, 4);
    EXPECT_EQ(culprits(job.killed_at(30s)), "hang");
  }
}

TEST(Unseen, BesideARankThatDroppedEventsOnlyTheOneSeenMissingIsNamed) {
  Script job(4);
  for (const int rank : {0, 1}) job[rank].communicator(0xb, rank, 2);
  job.begun(0, Script::kThen, all_reduce(2));
  job.begun(2, Script::kThen, all_reduce(1));
  job.ends(1, 30s, WriterState::open, 4);
  EXPECT_EQ(culprits(job.killed_at(30s)), "hang 3");
}

TEST(Unseen, AJobWhoseLastEventsWereAllDroppedIsNotCalledHealthy) {
  Script job(2);
  for (const int rank : {0, 1}) job.ends(rank, 30s, WriterState::open, 4);
  const Diagnosis diagnosis = job.killed_at(30s);
  EXPECT_EQ(culprits(diagnosis), "undecided");
  EXPECT_THAT(words_of(diagnosis), HasSubstr("a hang cannot be ruled out"));
}

TEST(Unseen, RanksThatMayStandInAnUntimedCollectiveAreNotBlamedForAHang) {
  Script job(4);
  make_pairs(job, 4);
  for (const int rank : {0, 1}) job.begun(rank, Script::kThen, all_reduce(1));
  for (const int rank : {2, 3}) job[rank].enqueue(Script::kThen, untimed(all_reduce(2)));
  const Diagnosis diagnosis = job.killed_at(30s);
  EXPECT_EQ(culprits(diagnosis), "hang");
  EXPECT_THAT(words_of(diagnosis), HasSubstr("ranks 2-3"));
}

TEST(Unseen, AHangAmongUntimedGraphReplaysIsNamed) {
  Script job(3);
  for (int rank = 0; rank < 3; ++rank) {
    for (int turn = 0; turn < (rank == 1 ? 4 : 5); ++turn)
      job[rank].enqueue(turn_at(turn), untimed(all_reduce(1), format::kFromGraph));
  }
  EXPECT_EQ(culprits(job.killed_at(30s)), "hang 1");
}

TEST(NcclEvents, CollNetsTransfersThatNeverStopAreNoHang) {
  for (const Algorithm algorithm : {Algorithm::collnet_direct, Algorithm::collnet_chain, Algorithm::nvls}) {
    Script job(2);
    format::OpRecord op = all_reduce(1);
    op.algorithm = static_cast<std::uint8_t>(algorithm);
    for (const int rank : {0, 1}) {
      const std::uint32_t id = job.begun(rank, Script::kThen, op);
      job[rank].add(Script::kThen, format::TransferRecord{job[rank].next_id(), id, 0, 2, 1, 0, 0});
      job[rank].end(Script::kThen + 1ms, id);
      job.ends(rank, 30s, WriterState::exited);
    }
    EXPECT_EQ(culprits(job.killed_at(30s)), "healthy");
  }
}

TEST(NcclEvents, StampsOfALaterCollectiveMakeNobodyLate) {
  constexpr int kBurst = 160;
  constexpr int kSlots = 64;
  Script job(4);
  format::OpRecord op = all_reduce(1);
  op.algorithm = static_cast<std::uint8_t>(Algorithm::nvls);
  for (int turn = 0; turn < 5; ++turn) {
    const auto runs_at = [turn](int at) { return turn_at(turn) + 5ms + at * 500us; };
    for (int rank = 0; rank < 4; ++rank) {
      for (int at = 0; at < kBurst; ++at) {
        // Rank 1's proxy sleeps through the first hundred.
        const Nanos noticed = runs_at(rank == 1 ? std::max(at, 100) : at) + 400us;
        const Nanos stamp = runs_at(runs_at(at + kSlots) < noticed ? at + kSlots : at);
        const std::uint32_t id = job[rank].enqueue(turn_at(turn) + at * 20us, op);
        job[rank].start(stamp, id, 0, noticed - stamp);
        job[rank].end(stamp + 300us, id, 0, noticed - stamp - 300us);
      }
    }
  }
  const Diagnosis diagnosis = job.killed_at(turn_at(5));
  EXPECT_TRUE(diagnosis.findings.empty());
  EXPECT_LT(diagnosis.by_rank.at(0).waited, 5ms);
  EXPECT_LT(diagnosis.by_rank.at(1).kept_waiting, 5ms);
}

TEST(NcclEvents, AfterFusedBroadcastsAnEarlierCollectivesStampsAreLeftOut) {
  Script job(2);
  for (const int rank : {0, 1}) {
    for (const Nanos after : {0us, 1us}) only_call(job[rank], 150ms + after, kBroadcastCode);
    for (int turn = 0; turn < kTurns; ++turn) {
      const std::uint32_t id = job[rank].enqueue(turn_at(turn), all_reduce(1));
      job[rank].start(turn_at(turn) - 50ms, id, 0, 50ms + 5us);
      job[rank].end(turn_at(turn) - 49ms, id, 0, 49ms + 6us);
    }
  }
  EXPECT_EQ(culprits(after_all_turns(job)), "undecided");
}

TEST(NcclEvents, AnAllToAllWithOneTimedChannelShowsWhoCameLate) {
  Script job(3);
  for (int turn = 0; turn < kTurns; ++turn) {
    for (int rank = 0; rank < 3; ++rank) {
      const Nanos time = turn_at(turn) + (rank == 2 ? 40ms : 0ms);
      for (const std::uint8_t way : {format::kSendCode, format::kRecvCode}) {
        for (int peer = 0; peer < 3; ++peer) {
          const std::uint32_t id = job[rank].enqueue(time, untimed(message(1, way, peer)));
          if (way != format::kSendCode || peer != (rank + 1) % 3) continue;
          job[rank].start(time + 20us, id, 1);
          job[rank].end(time + 40us, id, 1);
        }
      }
    }
  }
  EXPECT_EQ(culprits(after_all_turns(job)), "late_rank 2");
}

/// Three ranks whose ops have no times, and the kernel probe's record of them.
class KernelTimes : public testing::Test {
 protected:
  KernelTimes() {
    for (int rank = 0; rank < 3; ++rank) {
      SegmentBuilder& probe =
          probes.emplace_back(job.folder().path(), rank, 3, format::Fields{{"probe", "cupti"}});
      for (const char* name :
           {"gemm", "ncclSymkDevKernel_AllReduce_AGxLL_R_sum_f32", "ncclDevKernel_SendRecv"})
        probe.fact({}, {{"kind", "name"}, {"text", name}});
      kernel(rank, kCompute, 150ms, 151ms);
    }
  }

  void kernel(int rank, std::uint32_t name, Nanos start, Nanos end) {
    SegmentBuilder& probe = probes[rank];
    probe.add(end, format::GpuActivityRecord{probe.monotonic_ns(start), probe.monotonic_ns(end), 0, name});
  }

  /// The CPU is two calls ahead, and rank 1's GPU is `lag` late for the first.
  void symmetric_turn(int turn, Nanos lag, int loses_kernel = -1) {
    const Nanos time = turn_at(turn);
    for (int rank = 0; rank < 3; ++rank) {
      for (const Nanos after : {0us, 100us}) only_call(job[rank], time + after);
      if (rank != loses_kernel)
        kernel(rank, kSymmetric, time + 5ms + (rank == 1 ? lag : 0ms), time + 6ms + lag);
      kernel(rank, kSymmetric, time + 50ms, time + 51ms);
    }
  }

  std::string found() {
    for (SegmentBuilder& probe : probes) probe.finish(turn_at(kTurns), WriterState::open);
    return culprits(after_all_turns(job));
  }

  static constexpr std::uint32_t kCompute = 1;
  static constexpr std::uint32_t kSymmetric = 2;
  static constexpr std::uint32_t kMessages = 3;
  Script job{3};
  std::deque<SegmentBuilder> probes;
};

TEST_F(KernelTimes, ClearAJobOfSymmetricCalls) {
  for (int turn = 0; turn < kTurns; ++turn) symmetric_turn(turn, 0ms);
  EXPECT_EQ(found(), "healthy");
}

TEST_F(KernelTimes, NameARankThatIsLateForSymmetricCalls) {
  for (int turn = 0; turn < kTurns; ++turn) symmetric_turn(turn, 30ms);
  EXPECT_EQ(found(), "late_rank 1");
}

TEST_F(KernelTimes, AreNotTakenAfterALostKernel) {
  for (int turn = 0; turn < kTurns; ++turn) symmetric_turn(turn, 0ms, turn == 3 ? 2 : -1);
  EXPECT_EQ(found(), "undecided");
}

TEST_F(KernelTimes, NameARankThatIsLateForAllToAlls) {
  for (int turn = 0; turn < kTurns; ++turn) {
    for (int rank = 0; rank < 3; ++rank) {
      for (const std::uint8_t way : {format::kSendCode, format::kRecvCode}) {
        for (int peer = 0; peer < 3; ++peer) job[rank].enqueue(turn_at(turn), untimed(message(1, way, peer)));
      }
      kernel(rank, kMessages, turn_at(turn) + (rank == 0 ? 30ms : 1ms), turn_at(turn) + 31ms);
    }
  }
  EXPECT_EQ(found(), "late_rank 0");
}

TEST_F(KernelTimes, ThatBelongToNoCallLeaveTheVerdictOpen) {
  for (int turn = 0; turn < kTurns; ++turn) {
    for (int rank = 0; rank < 3; ++rank) kernel(rank, kSymmetric, turn_at(turn), turn_at(turn) + 40ms);
    meet(job, 3, turn_at(turn) + 50ms);
  }
  EXPECT_EQ(found(), "undecided");
}

}  // namespace
}  // namespace collsight::test
