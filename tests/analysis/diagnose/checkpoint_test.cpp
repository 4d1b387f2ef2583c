// A rank that saves a checkpoint, beside one that is stuck or slow.
#include "analysis/diagnose/diagnosed.hpp"

namespace collsight::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::Not;

/// Writes 100 MiB a second.
void save(SegmentBuilder& rank, Nanos from, Nanos length) {
  for (Nanos time = format::kWritesPeriod; time <= length; time += format::kWritesPeriod)
    rank.add(from + time, format::BulkWriteRecord{25 << 20});
}

/// Ranks 2 and 3 have waited that long for ranks 0 and 1, which each wrote for some time from then on.
struct SavingJob {
  Nanos waited;
  std::array<Nanos, 2> writing;
  bool running = true;

  [[nodiscard]] Diagnosis judged(const DiagnosisOptions& options = {}) const {
    Script job(4);
    for (const int rank : {0, 1}) save(job[rank], Script::kThen, writing.at(rank));
    for (const int rank : {2, 3}) job.begun(rank, Script::kThen, all_reduce(1));
    Trace trace = job.trace(Script::kThen + waited);
    trace.running = running;
    return diagnose(trace, options);
  }
};

TEST(Checkpoint, TheFirstIsNoHangWhileItLasts) {
  const Diagnosis diagnosis = SavingJob{40s, {40s, 40s}}.judged();
  EXPECT_EQ(culprits(diagnosis), "undecided");
  EXPECT_THAT(words_of(diagnosis), HasSubstr("for ranks 0-1, which wrote 7.81 GiB meanwhile"));
}

TEST(Checkpoint, DoesNotExcuseAnotherRankThatIsStuck) {
  EXPECT_EQ(culprits(SavingJob{12s, {12s, 0s}}.judged()), "hang 1");
}

TEST(Checkpoint, MayBeFlushedForAsLongAsItWasWritten) {
  EXPECT_EQ(culprits(SavingJob{55s, {30s, 30s}}.judged()), "undecided");
  EXPECT_EQ(culprits(SavingJob{65s, {30s, 65s}}.judged()), "hang 0");
  EXPECT_EQ(culprits(SavingJob{14s, {3s, 14s}}.judged()), "hang 0");
}

TEST(Checkpoint, TheRecordersOwnCopyIsNone) {
  EXPECT_EQ(culprits(SavingJob{10500ms, {1s, 10s}}.judged()), "hang 0");
}

TEST(Checkpoint, EndlessWritingAndAGivenPatienceStillMakeAHang) {
  EXPECT_EQ(culprits(SavingJob{601s, {601s, 601s}}.judged()), "hang 0, hang 1");
  EXPECT_EQ(culprits(SavingJob{40s, {40s, 40s}}.judged({.hang_after = 30s})), "hang 0, hang 1");
}

TEST(Checkpoint, AJobKilledDuringOneBlamesNoHost) {
  const Diagnosis diagnosis = SavingJob{40s, {40s, 0s}, false}.judged();
  ASSERT_EQ(culprits(diagnosis), "hang 0, hang 1");
  EXPECT_THAT(describe(diagnosis.findings[0]).advice, HasSubstr("time-out"));
  EXPECT_THAT(diagnosis.findings[0].suspect_hosts, IsEmpty());
  EXPECT_THAT(describe(diagnosis.findings[1]).advice, HasSubstr("py-spy"));
  EXPECT_THAT(diagnosis.findings[1].suspect_hosts, Not(IsEmpty()));
}

/// The others have waited that long for one rank, whose calling thread was on a CPU at first.
Diagnosis after_wait_for(int awaited, Nanos waited, Nanos working, bool running = true) {
  Script job(4);
  for (int rank = 0; rank < 4; ++rank) {
    if (rank != awaited) job.begun(rank, Script::kThen, all_reduce(1));
  }
  Trace trace = job.trace(Script::kThen + waited);
  trace.running = running;
  Thread& caller = trace.ranks[awaited].threads.emplace_back(Thread{.role = "caller"});
  for (Nanos time{}; time <= waited; time += 250ms)
    caller.samples.push_back({Script::kThen + time, std::min(time, working) / 2 + time / 100});
  return diagnose(trace);
}

TEST(Evaluation, OnRankZeroIsNoHangWhileItWorks) {
  const Diagnosis diagnosis = after_wait_for(0, 90s, 90s);
  EXPECT_EQ(culprits(diagnosis), "undecided");
  EXPECT_THAT(words_of(diagnosis), HasSubstr("for rank 0, which works on its CPU"));
  EXPECT_EQ(culprits(after_wait_for(0, 90s, 78s)), "hang 0");
  EXPECT_EQ(culprits(after_wait_for(0, 601s, 601s)), "hang 0");
  EXPECT_EQ(culprits(after_wait_for(2, 12s, 12s)), "hang 2");
}

TEST(Evaluation, ExcludesNoHostWhileTheJobMayGoOnOrIfItWasKilledInOne) {
  EXPECT_THAT(after_wait_for(0, 90s, 0s).findings.at(0).suspect_hosts, IsEmpty());
  EXPECT_THAT(after_wait_for(0, 90s, 90s, false).findings.at(0).suspect_hosts, IsEmpty());
  EXPECT_THAT(after_wait_for(0, 90s, 0s, false).findings.at(0).suspect_hosts, Not(IsEmpty()));
}

/// Rank 0 is 3 s late for every tenth call. `write` is given each rank, and the time at which that begins.
Finding late_for_every_tenth(const std::function<void(int, SegmentBuilder&, Nanos)>& write) {
  Script job(4);
  Nanos time = Script::kThen;
  for (int call = 1; call <= 45; ++call) {
    const Nanos delay = call % 10 == 0 ? 3s : 0s;
    for (int rank = 0; rank < 4; ++rank) {
      if (delay > 0s) write(rank, job[rank], time);
      job.finished(rank, rank == 0 ? time + delay : time, all_reduce(1), rank == 0 ? 1ms : delay + 1ms);
    }
    time += delay + 100ms;
  }
  for (int rank = 0; rank < 4; ++rank) job.ends(rank, time, WriterState::exited);
  const Diagnosis diagnosis = job.killed_at(time);
  EXPECT_THAT(culprits(diagnosis), testing::StartsWith("late_rank 0"));
  return diagnosis.findings.at(0);
}

TEST(Checkpoint, OneRanksCostsTimeButItsHostIsNotAtFault) {
  const Finding finding = late_for_every_tenth([](int rank, SegmentBuilder& builder, Nanos time) {
    if (rank == 0) save(builder, time, 3s);
  });
  EXPECT_THAT(describe(finding).evidence, testing::Contains(HasSubstr("it wrote 1.17 GiB")));
  EXPECT_THAT(finding.suspect_hosts, IsEmpty());
}

TEST(Checkpoint, ARankThatIsSlowAtItsShardOrLateWithoutWritingKeepsItsHostSuspect) {
  const Finding at_its_shard = late_for_every_tenth([](int rank, SegmentBuilder& builder, Nanos time) {
    builder.add(rank == 0 ? time + 2s : time, format::BulkWriteRecord{300 << 20});
  });
  const Finding between_checkpoints = late_for_every_tenth([](int rank, SegmentBuilder& builder, Nanos time) {
    if (rank == 0) builder.add(time - 500ms, format::BulkWriteRecord{300 << 20});
  });
  for (const Finding& finding : {at_its_shard, between_checkpoints}) {
    EXPECT_THAT(finding.suspect_hosts, ElementsAre(finding.host));
    EXPECT_FALSE(std::get<LateRank>(finding.detail).written_bytes);
  }
}

}  // namespace
}  // namespace collsight::test
