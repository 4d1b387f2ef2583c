#include <random>

#include "analysis/diagnose/diagnosed.hpp"

namespace collsight::test {
namespace {

/// The fault's true cost: how much longer the same job runs with it.
void expect_true_cost(SyntheticJob job, const Finding& finding) {
  const Scratch scratch;
  const Nanos with = write_synthetic(scratch / "with", job);
  job.faults.clear();
  EXPECT_NEAR(share(finding.lost.value_or(Nanos{}), with - write_synthetic(scratch / "without", job)), 1,
              0.1);
}

TEST(LateRank, FirstUseOfAConnectionIsNotAFault) {
  EXPECT_EQ(culprits(diagnosis_of({.first_use = 2s})), "healthy");
}

TEST(LateRank, WaitingRankIsNotBlamed) {
  const SyntheticJob job{.faults = {{.rank = 2, .delay = 3ms}}};
  const Diagnosis diagnosis = diagnosis_of(job);
  ASSERT_EQ(culprits(diagnosis), "late_rank 2");
  EXPECT_EQ(diagnosis.findings[0].host, "node-1");
  EXPECT_EQ(diagnosis.ops, 100);
  expect_true_cost(job, diagnosis.findings[0]);
}

TEST(LateRank, ARankThatWaitedInAnotherGroupIsAVictim) {
  const SyntheticJob job{.ranks = 8, .group = 2, .faults = {{.rank = 5, .delay = 4ms}}};
  const Diagnosis diagnosis = diagnosis_of(job);
  ASSERT_EQ(culprits(diagnosis), "late_rank 5");
  EXPECT_THAT(words_of(diagnosis), HasSubstr("only through waiting for it: rank 4."));
  expect_true_cost(job, diagnosis.findings[0]);
}

TEST(LateRank, AFaultThatStartsInMidRunIsDated) {
  const Diagnosis diagnosis =
      diagnosis_of({.first_use = 0ms, .faults = {{.rank = 1, .delay = 2ms, .from = 60}}});
  ASSERT_EQ(culprits(diagnosis), "late_rank 1");
  EXPECT_NEAR(to_us(diagnosis.findings[0].since.value_or(Nanos{})), 60 * 5910 + 6000, 6000);
}

TEST(LateRank, AnIntermittentFaultIsFound) {
  const SyntheticJob job{.iterations = 400, .faults = {{.rank = 3, .delay = 25ms, .from = 10, .every = 40}}};
  const Diagnosis diagnosis = diagnosis_of(job);
  ASSERT_EQ(culprits(diagnosis), "late_rank 3");
  expect_true_cost(job, diagnosis.findings[0]);
}

TEST(LateRank, OneLongStallIsFoundButOneShortOneIsNoise) {
  EXPECT_EQ(culprits(diagnosis_of({.faults = {{.rank = 0, .delay = 2s, .from = 50, .every = 100}}})),
            "late_rank 0");
  EXPECT_EQ(culprits(diagnosis_of({.faults = {{.rank = 0, .delay = 90ms, .from = 50, .every = 100}}})),
            "healthy");
}

TEST(LateRank, TwoLateRanksAreBothNamedWorstFirst) {
  EXPECT_EQ(
      culprits(diagnosis_of({.ranks = 8, .faults = {{.rank = 1, .delay = 2ms}, {.rank = 6, .delay = 9ms}}})),
      "late_rank 6, late_rank 1");
}

TEST(LateRank, RanksThatTakeTurnsAtBeingLateAreNotAccused) {
  EXPECT_EQ(culprits(diagnosis_of({.ranks = 2, .iterations = 500, .jitter = 3ms})), "healthy");
  EXPECT_EQ(culprits(diagnosis_of({.ranks = 2, .iterations = 500, .jitter = 8ms})), "uneven_work");
  EXPECT_EQ(culprits(diagnosis_of({.ranks = 16, .iterations = 500, .jitter = 20ms})), "uneven_work");
}

TEST(LateRank, MuchWaitingWithNoCulpritIsNotCalledHealthy) {
  const Diagnosis most =
      diagnosis_of({.ranks = 3, .faults = {{.rank = 0, .delay = 9ms}, {.rank = 1, .delay = 9ms}}});
  EXPECT_EQ(culprits(most), "undecided");
  EXPECT_THAT(words_of(most), HasSubstr("no one rank stands out"));
}

TEST(LateRank, UnderSamplingItsCostIsScaledUp) {
  const SyntheticJob job{.iterations = 3000, .sample = 50, .faults = {{.rank = 2, .delay = 1500us}}};
  const Diagnosis diagnosis = diagnosis_of(job);
  ASSERT_EQ(culprits(diagnosis), "late_rank 2");
  expect_true_cost(job, diagnosis.findings[0]);
}

TEST(LateRank, AMostlyUntimedRunIsNotCalledHealthy) {
  Script job(2);
  format::OpRecord untimed = all_reduce(1);
  untimed.flags = 0;
  for (int at = 0; at < 200; ++at) job[at % 2].enqueue(Script::kThen + at * 1ms, untimed);
  const Diagnosis diagnosis = job.killed_at(1s);
  EXPECT_EQ(culprits(diagnosis), "undecided");
  EXPECT_THAT(words_of(diagnosis), HasSubstr("Only 10 of 110 collectives"));
}

TEST(LateRank, InATreeItIsHeldAgainstItsOwnHostsRanks) {
  const SyntheticJob job{.ranks = 32,
                         .ranks_per_host = 8,
                         .tree = true,
                         .clocks = {{1, {-2s, 50}}},
                         .faults = {{.rank = 13, .delay = 20ms}}};
  const Diagnosis diagnosis = diagnosis_of(job);
  ASSERT_EQ(culprits(diagnosis), "late_rank 13");
  expect_true_cost(job, diagnosis.findings[0]);
}

TEST(LateRank, KernelDataTellsALateCpuFromSlowKernels) {
  SyntheticJob job{.gpu_kernels = true, .faults = {{.rank = 2, .delay = 3ms}}};
  EXPECT_THAT(words_of(diagnosis_of(job)), HasSubstr("late on its CPU"));
  job.faults[0].kind = PlantedFault::slow_kernels;
  EXPECT_THAT(words_of(diagnosis_of(job)), HasSubstr("late in slow kernels"));
}

TEST(LateRank, LevelOpsSaysWhichLevelCouldDecide) {
  const Diagnosis diagnosis = diagnosis_of({.level = Level::ops, .faults = {{.rank = 2, .delay = 3ms}}});
  EXPECT_EQ(culprits(diagnosis), "undecided");
  EXPECT_THAT(words_of(diagnosis), HasSubstr("need level launches"));
}

TEST(LateRank, IsFoundThoughItsLagIsLessThanTheClocksError) {
  SyntheticJob job{.ranks = 2, .ranks_per_host = 2, .transfer = 6ms, .faults = {{.rank = 1, .delay = 2ms}}};
  EXPECT_EQ(culprits(diagnosis_of(job)), "late_rank 1");
  job.ranks_per_host = 1;
  const Diagnosis diagnosis = diagnosis_of(job);
  EXPECT_GT(diagnosis.clocks.at(1).error, 2ms);
  ASSERT_EQ(culprits(diagnosis), "late_rank 1");
  expect_true_cost(job, diagnosis.findings[0]);
}

TEST(LateRank, WaitingForItDoesNotBlurTheOtherHostsClocks) {
  EXPECT_EQ(
      culprits(diagnosis_of(
          {.ranks = 64, .ranks_per_host = 8, .iterations = 30, .faults = {{.rank = 37, .delay = 5ms}}})),
      "late_rank 37");
}

TEST(LateRank, IsFoundThoughATreeStampsTheOthersEndsBeforeItArrives) {
  SyntheticJob job{.ranks_per_host = 4, .tree = true, .faults = {{.rank = 2, .delay = 3ms}}};
  const Diagnosis diagnosis = diagnosis_of(job);
  ASSERT_EQ(culprits(diagnosis), "late_rank 2");
  expect_true_cost(job, diagnosis.findings[0]);
}

TEST(LateRank, AcrossHostsATreeNeedsStepsOrTheKernelProbe) {
  SyntheticJob job{
      .ranks_per_host = 1, .tree = true, .clocks = {{1, {2s, 50}}}, .faults = {{.rank = 2, .delay = 3ms}}};
  EXPECT_EQ(culprits(diagnosis_of(job)), "undecided");
  job.gpu_kernels = true;
  EXPECT_EQ(culprits(diagnosis_of(job)), "late_rank 2");
  job.gpu_kernels = false;
  job.level = Level::steps;
  EXPECT_EQ(culprits(diagnosis_of(job)), "late_rank 2");
}

TEST(LateRank, ASlowStageOfAPipelineIsFoundFromItsMessages) {
  const Scratch scratch;
  SegmentBuilder sender(scratch.path(), 0, 2);
  SegmentBuilder receiver(scratch.path(), 1, 2);
  for (Nanos time = 10ms; time < 500ms; time += 10ms) {
    const auto pass = [time](SegmentBuilder& builder, std::uint8_t function, int peer, Nanos start) {
      if (time == 10ms) builder.communicator(0xa, 1 - peer, 2);
      const std::uint32_t id = builder.enqueue(start, message(1, function, peer));
      builder.start(start, id);
      builder.end(time + 6ms, id);
    };
    pass(sender, format::kSendCode, 1, time + 5ms);
    pass(receiver, format::kRecvCode, 0, time);
  }
  sender.finish(1s, WriterState::closed);
  receiver.finish(1s, WriterState::closed);
  EXPECT_EQ(culprits(diagnose(read_recording(scratch.path()))), "late_rank 0");
}

TEST(LateRank, AnyLateRankIsNamedWhateverTheClocksSay) {
  std::mt19937 random(11);
  for (unsigned seed = 1; seed <= 40; ++seed) {
    SyntheticJob job{.ranks = 4 << (random() % 3), .group = static_cast<int>(random() % 2) * 2, .seed = seed};
    const int culprit = static_cast<int>(random() % job.ranks);
    if (seed % 4 != 0)
      job.faults = {
          {.rank = culprit, .delay = 2ms + (random() % 20) * 1ms, .from = static_cast<int>(random() % 70)}};
    const int host = static_cast<int>(random() % (job.ranks / 2));
    job.clocks[host] = {seed % 2 == 0 ? 7s : -3s, seed % 3 == 0 ? 50.0 : -50.0};
    EXPECT_EQ(culprits(diagnosis_of(job)),
              job.faults.empty() ? "healthy" : "late_rank " + std::to_string(culprit))
        << "seed " << seed;
  }
}

}  // namespace
}  // namespace collsight::test
