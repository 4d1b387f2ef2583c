#include "analysis/diagnose/diagnosed.hpp"

namespace collsight::test {
namespace {

constexpr Nanos kHangsAt = Script::kThen;

void all_but_begin(Script& job, int absent, int ranks = 4) {
  for (int rank = 0; rank < ranks; ++rank) {
    if (rank != absent) job.begun(rank, kHangsAt, all_reduce(1));
  }
}

TEST(Hang, NamesWhoNeverArrivedAndWhatItLastDid) {
  Script job(4);
  all_but_begin(job, 2);
  const Diagnosis diagnosis = job.killed_at(30s);
  ASSERT_EQ(culprits(diagnosis), "hang 2");
  EXPECT_THAT(words_of(diagnosis), HasSubstr("was all_reduce #9"));
  EXPECT_THAT(words_of(diagnosis), HasSubstr("still alive"));
  EXPECT_NEAR(to_us(diagnosis.findings[0].since.value_or(Nanos{})), to_us(kHangsAt), 100);
}

TEST(Hang, AJobKilledInAnOrdinaryCollectiveHasNone) {
  Script job(4);
  all_but_begin(job, 2);
  EXPECT_EQ(culprits(job.killed_at(kHangsAt + 5ms)), "healthy");
}

TEST(Hang, ARunningJobIsGivenTenSeconds) {
  for (const auto& [length, expected] : {std::pair(4s, "undecided"), std::pair(11s, "hang 2")}) {
    Script job(4);
    all_but_begin(job, 2);
    Trace trace = job.trace(length);
    trace.running = true;
    EXPECT_EQ(culprits(diagnose(trace)), expected);
  }
}

TEST(Hang, IsSeenAtLevelOps) {
  Script job(4, 0);
  all_but_begin(job, 1);
  EXPECT_EQ(culprits(job.killed_at(30s)), "hang 1");
}

TEST(Hang, ARankThatExitedIsNamedAtOnce) {
  Script job(4);
  all_but_begin(job, 3);
  job.ends(3, kHangsAt, WriterState::exited);
  EXPECT_EQ(culprits(job.killed_at(kHangsAt + 50ms)), "hang 3");
}

TEST(Hang, ARankKilledInsideTheCollectiveIsTheCulprit) {
  Script job(4);
  all_but_begin(job, -1);
  job.ends(1, kHangsAt + 1ms, WriterState::open);
  const Diagnosis diagnosis = job.killed_at(30s);
  EXPECT_EQ(culprits(diagnosis), "hang 1");
  EXPECT_THAT(words_of(diagnosis), HasSubstr("killed or stopped"));
}

TEST(Hang, ACrashIsNamedThoughTheLauncherSoonEndedTheOthers) {
  Script job(4);
  all_but_begin(job, 1);
  job.ends(1, kHangsAt, WriterState::open);
  EXPECT_EQ(culprits(job.killed_at(kHangsAt + 300ms)), "hang 1");
}

/// With signs of life every 10 ms, on hosts of `per_host` ranks.
Script closely_watched(int per_host) {
  return Script(4, format::kTimed, [per_host](int rank) {
    return format::Fields{{"alive_ms", "10"}, {"host", fmt::format("node-{}", rank / per_host)}};
  });
}

TEST(Hang, ACrashIsNamedThoughItsPeersFailedAtOnce) {
  for (const int absent : {1, -1}) {
    Script job = closely_watched(4);
    all_but_begin(job, absent);
    job.ends(1, kHangsAt + 1ms, WriterState::open);
    job.ends(3, kHangsAt + 70ms, WriterState::open);
    const Diagnosis diagnosis = job.killed_at(kHangsAt + 90ms);
    EXPECT_EQ(culprits(diagnosis), "hang 1");
    EXPECT_THAT(words_of(diagnosis), HasSubstr("killed or stopped"));
  }
}

TEST(Hang, TheFirstRankToTimeOutIsNoCrash) {
  for (const auto& [absent, expected] : {std::pair(0, "hang 0"), std::pair(-1, "hang")}) {
    Script job = closely_watched(4);
    all_but_begin(job, absent);
    job.ends(2, 600s, WriterState::open);
    EXPECT_EQ(culprits(job.killed_at(600s + 300ms)), expected);
  }
}

TEST(Hang, CopiesOfDifferentAgesShowNeitherACrashNorHealth) {
  Script job = closely_watched(4);
  all_but_begin(job, 1);
  for (int rank = 0; rank < 4; ++rank)
    job.ends(rank, kHangsAt + (rank == 1 ? 0ms : 900ms), WriterState::copied);
  EXPECT_EQ(culprits(job.killed_at(2s)), "undecided");
}

TEST(Hang, HostsThatAreCancelledInTurnAccuseNobody) {
  for (const int per_host : {1, 2}) {
    Script job = closely_watched(per_host);
    all_but_begin(job, 0);
    for (int rank = 0; rank < per_host; ++rank) job.ends(rank, kHangsAt + rank * 15ms, WriterState::open);
    EXPECT_EQ(culprits(job.killed_at(kHangsAt + 90ms)), "healthy") << per_host;
  }
}

TEST(Hang, ACrashWhileTheOthersWorkedIsNotHealthy) {
  Script job = closely_watched(4);
  for (const int rank : {0, 2, 3}) job[rank].enqueue(kHangsAt, all_reduce(1));
  job.ends(1, kHangsAt, WriterState::open);
  const Diagnosis diagnosis = job.killed_at(kHangsAt + 120ms);
  EXPECT_EQ(culprits(diagnosis), "undecided");
  EXPECT_THAT(words_of(diagnosis), HasSubstr("rank 1 fell silent 120 ms before"));
}

TEST(Hang, RanksThatEndInTurnAfterTheirLastCallHadNoCrash) {
  Script job = closely_watched(4);
  job.ends(1, kHangsAt, WriterState::open);
  EXPECT_EQ(culprits(job.killed_at(kHangsAt + 300ms)), "healthy");
}

TEST(Hang, ARankThatExitedByItselfExcludesNoHost) {
  for (const WriterState ending : {WriterState::exited, WriterState::open}) {
    Script job(4);
    all_but_begin(job, 1);
    job.ends(1, kHangsAt, ending);
    const Finding hang = diagnose(job.trace(30s)).findings.at(0);
    EXPECT_EQ(hang.rank(), 1);
    EXPECT_EQ(hang.suspect_hosts.empty(), ending == WriterState::exited);
  }
}

TEST(Hang, AJobCancelledInAShortPauseExcludesNoHost) {
  Script job(4);
  all_but_begin(job, 0);
  const Trace trace = job.trace(2s);
  EXPECT_THAT(words_of(diagnose(trace)), HasSubstr("only a long pause"));
  EXPECT_TRUE(diagnose(trace).findings.at(0).suspect_hosts.empty());
  EXPECT_TRUE(diagnose(trace, {.hang_after = 60s}).findings.empty());
}

TEST(Hang, APauseLikeOneThatTheJobGotOverIsNone) {
  Script job(2);
  job.finished(0, kHangsAt, all_reduce(1), 15001ms);
  job.finished(1, kHangsAt + 15s, all_reduce(1));
  job.begun(0, 20s, all_reduce(1));
  Trace trace = job.trace(32s);
  trace.running = true;
  EXPECT_THAT(culprits(diagnose(trace)), testing::Not(HasSubstr("hang")));
}

TEST(Hang, SilenceAfterAnUntimedCollectiveIsNotCalledHealthy) {
  Script job(2);
  format::OpRecord untimed = all_reduce(1);
  untimed.flags = 0;
  for (const int rank : {0, 1}) job[rank].enqueue(kHangsAt, untimed);
  const Diagnosis diagnosis = job.killed_at(600s);
  EXPECT_EQ(culprits(diagnosis), "undecided");
  EXPECT_THAT(words_of(diagnosis), HasSubstr("may hang in it"));
}

TEST(Hang, ARankWhoseFileIsMissingIsNamedByElimination) {
  Script job(4);
  all_but_begin(job, 2);
  job.ends(2, 1s, WriterState::open);
  std::filesystem::remove(job[2].path());
  const Diagnosis diagnosis = job.killed_at(30s);
  EXPECT_EQ(culprits(diagnosis), "hang 2");
  EXPECT_EQ(diagnosis.missing_ranks, std::vector{2});
}

TEST(Hang, OfSeveralRanksWhoseFilesAreMissingNoneIsNamed) {
  Script job(4);
  all_but_begin(job, 2);
  for (const int rank : {1, 2}) {
    job.ends(rank, 1s, WriterState::open);
    std::filesystem::remove(job[rank].path());
  }
  const Diagnosis diagnosis = job.killed_at(30s);
  ASSERT_EQ(diagnosis.findings.size(), 1U);
  EXPECT_EQ(diagnosis.findings[0].cause, Cause::hang);
  EXPECT_EQ(diagnosis.findings[0].rank(), std::nullopt);
}

TEST(Hang, AMissingFileAloneIsNoFinding) {
  Script job(4);
  job.ends(2, 1s, WriterState::open);
  std::filesystem::remove(job[2].path());
  const Diagnosis diagnosis = job.killed_at(30s);
  EXPECT_EQ(culprits(diagnosis), "undecided");
  EXPECT_EQ(diagnosis.ops, 10);
}

TEST(Hang, ARankThatDroppedItsLastRecordsIsNotAccused) {
  Script job(2);
  job.finished(0, kHangsAt, all_reduce(1));
  job.ends(1, 30s, WriterState::exited, 5);
  const Diagnosis diagnosis = job.killed_at(30s);
  EXPECT_TRUE(diagnosis.findings.empty());
  EXPECT_EQ(diagnosis.dropped, 5);
}

TEST(Hang, IsStillSeenAfterAnAbortEndedTheKernels) {
  Script job(3);
  for (const int rank : {0, 2}) job.finished(rank, kHangsAt, all_reduce(1), 20s);
  EXPECT_EQ(culprits(job.killed_at(21s)), "hang 1");
}

TEST(Hang, IsSeenThoughATreeStampsItsEndsWithoutTheRoot) {
  Script job(3);
  format::OpRecord tree = all_reduce(1);
  tree.algorithm = static_cast<std::uint8_t>(Algorithm::tree);
  for (const int rank : {1, 2}) job.finished(rank, kHangsAt, tree, 100us);
  EXPECT_EQ(culprits(job.killed_at(30s)), "hang 0");
}

TEST(Hang, IsFollowedAcrossCommunicators) {
  Script job(4);
  for (const int rank : {2, 3}) job[rank].communicator(0xb, rank - 2, 2);
  for (const int rank : {0, 1}) job.begun(rank, kHangsAt, all_reduce(1));
  job.begun(2, kHangsAt, all_reduce(2));
  EXPECT_EQ(culprits(job.killed_at(30s)), "hang 3");
}

TEST(Hang, ACycleAcrossCommunicatorsIsToldAsOne) {
  Script job(3);
  for (int rank = 0; rank < 3; ++rank) {
    job[rank].communicator(0xb, rank, 3);
    job.begun(rank, kHangsAt, all_reduce(rank == 1 ? 2 : 1));
    job[rank].enqueue(kHangsAt + 1ms, all_reduce(rank == 1 ? 1 : 2));
  }
  const Diagnosis diagnosis = job.killed_at(30s);
  EXPECT_EQ(culprits(diagnosis), "hang 1>0");
  EXPECT_THAT(words_of(diagnosis), HasSubstr("cycle"));
  EXPECT_TRUE(diagnosis.findings.at(0).suspect_hosts.empty());
}

TEST(Hang, AReceiveWithNoSendNamesTheSender) {
  Script job(3);
  job.begun(0, kHangsAt, message(1, format::kRecvCode, 1));
  job.begun(1, kHangsAt, message(1, format::kRecvCode, 2));
  EXPECT_EQ(culprits(job.killed_at(30s)), "hang 2");
}

TEST(Hang, WhenAllArrivedTheStuckStepIsNamed) {
  Script job(3);
  for (int rank = 0; rank < 3; ++rank) {
    SegmentBuilder& builder = job[rank];
    const std::uint32_t op = job.begun(rank, kHangsAt, all_reduce(1));
    const format::TransferRecord send{builder.next_id(), op, 0, (rank + 1) % 3, 4, 5, 1};
    const format::TransferRecord receive{builder.next_id(), op, 0, (rank + 2) % 3, 4, 5, 0};
    const auto step = [&builder](std::uint32_t transfer, format::StepState state) {
      builder.add(kHangsAt + 1ms, format::StepRecord{transfer, 2, static_cast<std::uint8_t>(state)});
    };
    builder.add(kHangsAt, send);
    builder.add(kHangsAt, receive);
    step(send.id, format::StepState::wire);
    step(send.id, format::StepState::done);
    step(receive.id, format::StepState::wire);
    if (rank == 2) continue;
    step(receive.id, format::StepState::flush);
    step(receive.id, format::StepState::done);
  }
  const Diagnosis diagnosis = job.killed_at(30s);
  EXPECT_EQ(culprits(diagnosis), "hang 1>2");
  EXPECT_THAT(words_of(diagnosis), HasSubstr("On channel 5, step 2 to rank 2"));
}

TEST(Hang, WhenAllArrivedLevelKernelsAsksForSteps) {
  Script job(3);
  all_but_begin(job, -1, 3);
  const Diagnosis diagnosis = job.killed_at(30s);
  EXPECT_EQ(culprits(diagnosis), "hang");
  EXPECT_THAT(words_of(diagnosis), HasSubstr("Record at level steps"));
}

TEST(Hang, InConnectingIsToldAsSetUp) {
  Script job(3);
  for (int rank = 0; rank < 3; ++rank) {
    job[rank].communicator(0xb, rank, 3);
    if (rank != 1) job[rank].add(kHangsAt, format::CallRecord{job[rank].next_id(), 2, 4});
  }
  const Diagnosis diagnosis = job.killed_at(30s);
  EXPECT_EQ(culprits(diagnosis), "hang 1");
  EXPECT_THAT(words_of(diagnosis), HasSubstr("in communicator set-up"));
}

TEST(Hang, InMakingACommunicatorIsToldAsSetUp) {
  Script job(3);
  for (const int rank : {0, 1}) job[rank].communicator(0xb, rank, 3);
  const Diagnosis diagnosis = job.killed_at(30s);
  EXPECT_EQ(culprits(diagnosis), "hang 2");
  EXPECT_THAT(words_of(diagnosis), HasSubstr("in communicator set-up"));
}

TEST(Hang, BeforeNcclLoadsItsProfilerIsSeenThroughTheSockets) {
  const Scratch scratch;
  for (const int rank : {0, 2}) {
    SegmentBuilder builder(scratch.path(), rank, 3, {{"probe", "socket"}});
    const std::uint32_t connection = builder.fact(1ms, {{"kind", "connection"}, {"nccl", "1"}});
    builder.add(5ms, format::SocketUseRecord{.connection = connection,
                                             .first_ticks = builder.ticks(1ms),
                                             .last_ticks = builder.ticks(2ms),
                                             .calls = 1,
                                             .bytes = 128});
    builder.finish(30s, WriterState::open);
  }
  const Diagnosis diagnosis = diagnose(read_recording(scratch.path()));
  EXPECT_EQ(culprits(diagnosis), "hang 1");
  EXPECT_THAT(words_of(diagnosis), HasSubstr("in communicator set-up"));
}

}  // namespace
}  // namespace collsight::test
