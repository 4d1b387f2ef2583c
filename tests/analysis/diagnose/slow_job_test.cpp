// The causes of a slow training job, and what each cost.
#include <random>

#include "analysis/diagnose/parallel_job.hpp"

namespace collsight::test {
namespace {

constexpr auto kShards = ParallelJob::Sharing::shards;

const std::vector<ParallelJob> kLayouts{
    {},
    {.sharing = kShards, .layers = 12},
    {.replicas = 2, .tensor = 2},
    {.replicas = 2, .tensor = 2, .sharing = kShards},
    {.stages = 2, .replicas = 2, .micro_batches = 4},
    {.stages = 4, .replicas = 2, .tensor = 2, .layers = 2, .micro_batches = 8},
};

/// A number from 0 to 1 that is the same for the same arguments.
double luck(int rank, int iteration) {
  std::mt19937 random(rank * 1000 + iteration);
  random.discard(3);
  return std::uniform_real_distribution(0.0, 1.0)(random);
}

/// `mended` is the same job without the fault. The cost is right within 15%, or is `least` of the truth and
/// says "at least".
Diagnosis expect_cause(const ParallelJob& job, const ParallelJob& mended, const std::string& cause,
                       double least = 0.85) {
  const auto [diagnosis, time] = judge(job);
  const std::string which = fmt::format("{} x {} x {}, shards {}: {}", job.stages, job.replicas, job.tensor,
                                        job.sharing == kShards, words_of(diagnosis));
  EXPECT_EQ(culprits(diagnosis), cause) << which;
  const Nanos mended_time = judge(mended).time;
  Nanos lost{};
  for (const Finding& finding : diagnosis.findings) lost += finding.lost.value_or(0s);
  EXPECT_THAT(share(lost, time - mended_time), testing::AllOf(testing::Ge(least), testing::Le(1.15)))
      << which;
  if (share(lost, time - mended_time) < 0.7) {
    EXPECT_THAT(which, HasSubstr("at least"));
  }
  return diagnosis;
}

TEST(SlowJob, ARankWithSlowInputIsNamedAloneInAnyLayout) {
  for (const int onset : {0, 15}) {
    for (const ParallelJob& layout : kLayouts) {
      ParallelJob job = layout;
      job.input = [onset](int rank, int at) { return rank == 1 && at >= onset ? 25ms : 0ms; };
      expect_cause(job, layout, "late_rank 1");
    }
  }
}

TEST(SlowJob, ASlowGpuIsNamedAloneInAnyLayout) {
  for (const int onset : {0, 15}) {
    for (const ParallelJob& layout : kLayouts) {
      ParallelJob job = layout;
      job.pace = [onset](int rank, int at) { return rank == 2 && at >= onset ? 1.4 : 1.0; };
      // With no earlier iterations to show it, the quick ranks' work is partly hidden behind their waits.
      expect_cause(job, layout, "late_rank 2", onset == 0 ? 0.33 : 0.85);
    }
  }
}

TEST(SlowJob, WaitsThatWorkHidesAccuseNobody) {
  for (ParallelJob job : kLayouts) {
    job.layers *= 4;
    job.iterations = 20;
    job.pace = [](int rank, int) { return rank == 1 ? 1.01 : 1.0; };
    job.input = [](int rank, int) { return rank == 1 ? 600us : 0us; };
    const Diagnosis diagnosis = judge(job).diagnosis;
    EXPECT_EQ(culprits(diagnosis), "healthy") << words_of(diagnosis);
  }
}

TEST(SlowJob, AGpuThatIsSlowInManyShortLayersIsNamed) {
  const ParallelJob layout{
      .replicas = 1, .tensor = 4, .layers = 48, .clips = true, .forward = 200us, .transfer = 60us};
  ParallelJob job = layout;
  job.pace = [](int rank, int) { return rank == 3 ? 1.3 : 1.0; };
  expect_cause(job, layout, "late_rank 3");
}

TEST(SlowJob, MostRanksAreNamedIfMostBecameSlow) {
  const ParallelJob layout{.replicas = 3};
  ParallelJob job = layout;
  job.input = [](int rank, int at) { return rank < 2 && at >= 20 ? 30ms : 0ms; };
  const Diagnosis diagnosis = judge(job).diagnosis;
  EXPECT_THAT(culprits(diagnosis), testing::AnyOf("late_rank 0, late_rank 1", "late_rank 1, late_rank 0"));
}

TEST(SlowJob, AHeavyStageIsOneFindingAgainstAllItsRanks) {
  ParallelJob job{.stages = 4, .replicas = 2, .layers = 2, .micro_batches = 8};
  ParallelJob even = job;
  job.pace = [](int rank, int) { return rank >= 6 ? 1.8 : 1.0; };
  even.pace = [](int, int) { return 1.2; };
  const Diagnosis diagnosis = expect_cause(job, even, "uneven_stages 6-7");
  EXPECT_THAT(words_of(diagnosis), HasSubstr("Pipeline stage 4 of 4 (ranks 6-7)"));
  EXPECT_NEAR(share(diagnosis.iterations.value().balanced.value() * 39, judge(even).time), 1, 0.03);
  EXPECT_TRUE(diagnosis.findings.at(0).suspect_hosts.empty());

  job.pace = [](int rank, int at) { return rank / 2 == 1 && at >= 20 ? 1.8 : 1.0; };
  even.pace = [](int, int) { return 1.0; };
  expect_cause(job, even, "uneven_stages 2-3");
}

TEST(SlowJob, TheOnlyRankOfAStageIsHeldAgainstItsPastAndTheOtherStages) {
  const ParallelJob layout{.stages = 4, .replicas = 1, .layers = 2, .micro_batches = 4};
  ParallelJob job = layout;
  job.pace = [](int rank, int at) { return rank == 1 && at >= 20 ? 2.0 : 1.0; };
  EXPECT_THAT(words_of(expect_cause(job, layout, "late_rank 1")), HasSubstr("pipeline stage 2 of 4"));
  for (const int onset : {0, 20}) {
    job = layout;
    job.input = [onset](int rank, int at) { return rank == 0 && at >= onset ? 40ms : 0ms; };
    expect_cause(job, layout, "late_rank 0");
  }
}

TEST(SlowJob, TheOnlyRankOfAStageIsNamedForItsPauses) {
  const ParallelJob layout{.stages = 4, .replicas = 1, .layers = 2, .micro_batches = 4};
  for (const int culprit : {0, 2}) {
    for (const auto& [onset, every] : {std::pair(0, 7), std::pair(18, 3)}) {
      ParallelJob job = layout;
      job.input = [=](int rank, int at) {
        return rank == culprit && at >= onset && at % every == 2 ? 200ms : 0ms;
      };
      EXPECT_THAT(words_of(expect_cause(job, layout, fmt::format("late_rank {}", culprit))),
                  HasSubstr("it pauses in"));
    }
  }
}

/// Rank 2 of a pipeline without replicas pauses so many times, and may save meanwhile.
Diagnosis after_pauses_of_a_stage(int pauses, bool saves) {
  ParallelJob job{.stages = 4, .replicas = 1, .layers = 2, .micro_batches = 4};
  job.input = [pauses](int rank, int at) { return rank == 2 && at % 7 == 6 && at < 7 * pauses ? 1s : 0s; };
  const Scratch scratch;
  write_parallel_job(scratch.path(), job);
  Trace trace = read_recording(scratch.path());
  for (Nanos time{}; saves && time < trace.end(); time += 250ms)
    trace.ranks[2].writes.push_back({time, 25 << 20});
  return diagnose(trace);
}

TEST(SlowJob, AFewPausesOfAStagesOnlyRankAreCheckpointsOnlyIfItWrites) {
  for (const int pauses : {1, 3}) {
    const Diagnosis diagnosis = after_pauses_of_a_stage(pauses, false);
    EXPECT_EQ(culprits(diagnosis), "undecided");
    EXPECT_THAT(words_of(diagnosis), HasSubstr(fmt::format("Rank 2 made {} pause", pauses)));
  }
  EXPECT_EQ(culprits(after_pauses_of_a_stage(1, true)), "healthy");
  const Diagnosis often = after_pauses_of_a_stage(5, true);
  ASSERT_EQ(culprits(often), "late_rank 2");
  EXPECT_TRUE(often.findings[0].suspect_hosts.empty());
}

TEST(SlowJob, AStageIsNotBlamedForTheIterationsInWhichAnotherDidNotPause) {
  for (const int of : {3, 8}) {
    ParallelJob job{.stages = 2, .replicas = 1, .layers = 2, .micro_batches = 4, .iterations = 80};
    job.input = [of](int rank, int at) { return rank == 0 && at >= 20 && at % of != 0 ? 500ms : 0ms; };
    EXPECT_THAT(culprits(judge(job).diagnosis), testing::AnyOf("late_rank 0", "uneven_work")) << of;
  }
}

TEST(SlowJob, InputThatRunsDryOnAllRanksAtOnceIsNotHealthy) {
  for (ParallelJob job : kLayouts) {
    job.input = [](int, int at) { return at % 6 == 5 ? 2s : 0s; };
    const Diagnosis diagnosis = judge(job).diagnosis;
    EXPECT_EQ(culprits(diagnosis), "undecided");
    EXPECT_THAT(words_of(diagnosis), HasSubstr("6 iterations were long"));
  }
}

TEST(SlowJob, AJobWhoseRanksAreAllSlowButOneIsNotHealthy) {
  ParallelJob job{.replicas = 1, .tensor = 8};
  job.pace = [](int rank, int) { return rank == 5 ? 1.0 : 1.4; };
  const Diagnosis diagnosis = judge(job).diagnosis;
  EXPECT_EQ(culprits(diagnosis), "undecided");
  EXPECT_THAT(words_of(diagnosis), HasSubstr("Rank 5 works"));
}

TEST(SlowJob, UnevenBatchesAccuseNoRank) {
  for (const int onset : {0, 15}) {
    for (const ParallelJob& layout : kLayouts) {
      ParallelJob job = layout;
      job.replicas = 4;
      ParallelJob even = job;
      const auto batch = [&job](int rank) { return rank / job.tensor % job.replicas; };
      job.pace = [&](int rank, int at) { return at < onset ? 1 : 0.3 + 1.4 * luck(batch(rank), at); };
      const Diagnosis diagnosis = expect_cause(job, even, "uneven_work", onset == 0 ? 0.2 : 0.85);
      EXPECT_THAT(words_of(diagnosis), HasSubstr("in nearly every iteration"));
    }
  }
}

/// A real job of four processes on one GPU, cut to begin with the iteration in which its batches became
/// uneven.
TEST(SlowJob, UnevenBatchesShowThroughTimeSlicesWithNoEarlierPace) {
  const Scratch scratch;
  ASSERT_EQ(scratch.run("tar xf $SOURCE/tests/fixtures/job-trials.tar.xz uneven-batches").status, 0);
  Trace trace = read_recording(scratch / "uneven-batches");
  trace.running = false;
  const Nanos onset = diagnose(trace).iterations.value().loop.bounds.at(21) + 12ms;
  for (Communicator& comm : trace.communicators) {
    const auto earlier = std::ranges::count_if(comm.members.front().collectives,
                                               [onset](const Op& op) { return op.end < onset; });
    for (Member& member : comm.members) {
      member.collectives.erase(member.collectives.begin(), member.collectives.begin() + earlier);
      member.messages.clear();
    }
  }
  const Diagnosis diagnosis = diagnose(trace);
  EXPECT_EQ(culprits(diagnosis), "uneven_work");
  EXPECT_THAT(words_of(diagnosis), HasSubstr("It was so from the start"));
}

TEST(SlowJob, PausesInTurnAccuseNoRank) {
  std::vector<ParallelJob> layouts(kLayouts.begin(), kLayouts.begin() + 5);
  layouts.push_back({.stages = 4, .replicas = 1, .layers = 2, .micro_batches = 4});
  for (const int onset : {0, 15}) {
    for (ParallelJob layout : layouts) {
      layout.iterations = 80;
      ParallelJob job = layout;
      job.input = [onset](int rank, int at) { return at >= onset && luck(rank, at) < 0.1 ? 150ms : 0ms; };
      EXPECT_THAT(words_of(expect_cause(job, layout, "uneven_work", 0.8)), HasSubstr("in pauses"));
    }
  }
}

TEST(SlowJob, ASlowdownOfAllRanksIsDatedAndAccusesNobody) {
  for (const ParallelJob& layout : kLayouts) {
    ParallelJob job = layout;
    job.pace = [](int, int at) { return at >= 15 && at < 30 ? 1.5 : 1.0; };
    const Diagnosis diagnosis = expect_cause(job, layout, "slowdown");
    EXPECT_THAT(words_of(diagnosis), HasSubstr("began with iteration 15"));
    EXPECT_THAT(words_of(diagnosis), HasSubstr("over by iteration 30"));
    EXPECT_THAT(words_of(diagnosis), HasSubstr("outside collectives"));
  }
}

TEST(SlowJob, AChangeNearEitherEndOfTheRunIsSeen) {
  for (const int onset : {3, 17}) {
    const Diagnosis diagnosis =
        judge({.iterations = 20, .input = [onset](int, int at) { return at >= onset ? 40ms : 0ms; }})
            .diagnosis;
    EXPECT_EQ(culprits(diagnosis), "slowdown");
    EXPECT_EQ(diagnosis.iterations.value().changes.at(0).at, onset);
  }
}

TEST(SlowJob, ManyRanksThatAreLateAlikeAreOneFinding) {
  const ParallelJob layout{.replicas = 16, .layers = 2};
  ParallelJob job = layout;
  job.input = [](int rank, int at) { return rank / 4 == 2 && at >= 20 ? 30ms : 0ms; };
  EXPECT_THAT(words_of(expect_cause(job, layout, "late_rank 8-11")), HasSubstr("are late"));
}

TEST(SlowJob, RanksBesideOneWithNoRecordingAreNotBlamed) {
  for (const int missing : {1, 2, 3}) {
    const Scratch scratch;
    write_parallel_job(scratch.path(),
                       {.stages = 2, .replicas = 2, .micro_batches = 4, .pace = [missing](int rank, int at) {
                          return rank == missing && at >= 20 ? 2.0 : 1.0;
                        }});
    Trace trace = read_recording(scratch.path());
    std::erase_if(trace.ranks, [missing](const Rank& rank) { return rank.rank == missing; });
    for (Communicator& comm : trace.communicators)
      std::erase_if(comm.members, [missing](const Member& member) { return member.rank == missing; });
    const Diagnosis diagnosis = diagnose(trace);
    EXPECT_EQ(culprits(diagnosis), "slowdown");
    EXPECT_THAT(words_of(diagnosis), testing::Not(HasSubstr("alike")));
  }
}

TEST(SlowJob, StagesOnHostsThatShareNoCollectiveAreJudged) {
  ParallelJob job{.stages = 3, .replicas = 1, .layers = 2, .micro_batches = 6, .clocks_apart = 3s};
  EXPECT_EQ(culprits(judge(job).diagnosis), "healthy");
  job.pace = [](int rank, int) { return rank == 2 ? 2.0 : 1.0; };
  EXPECT_EQ(culprits(judge(job).diagnosis), "uneven_stages 2");
}

TEST(SlowJob, TooFewIterationsToNameARankAreNotCalledHealthy) {
  const ParallelJob job{
      .stages = 2, .replicas = 2, .micro_batches = 2, .iterations = 4, .input = [](int rank, int at) {
        return rank == 1 ? at * 25ms : 0ms;
      }};
  EXPECT_NE(culprits(judge(job).diagnosis), "healthy");
}

TEST(SlowJob, AnEarlierCheckpointDoesNotBlurWhatChanged) {
  const Diagnosis diagnosis =
      judge({.stages = 2,
             .replicas = 2,
             .micro_batches = 4,
             .pace = [](int rank, int at) { return rank >= 2 && at >= 20 ? 1.5 : 1.0; },
             .input = [](int, int at) { return at == 10 ? 14s : 0s; }})
          .diagnosis;
  EXPECT_EQ(culprits(diagnosis), "uneven_stages 2-3");
}

TEST(SlowJob, AWaitInABarrierThatIsNotRecordedIsNotWork) {
  // Ranks 0 to 3 each receive from a rank of their own, of which 4 is slow. Then they meet unseen, and
  // reduce.
  Script job(8);
  for (int rank = 0; rank < 8; ++rank) {
    job[rank].communicator(0xb + rank % 4, rank / 4, 2);
    job[rank].communicator(0x20 + rank / 4, rank % 4, 4);
  }
  for (int turn = 0; turn < 40; ++turn) {
    const Nanos time = Script::kThen + turn * 100ms;
    for (int rank = 0; rank < 4; ++rank) {
      const Nanos sent = time + (rank == 0 ? 90ms : 20ms);
      job.finished(rank, time, message(2, format::kRecvCode, 1), sent + 1ms - time);
      job.finished(rank + 4, sent, message(2, format::kSendCode, 0));
      job.finished(rank + 4, sent + 2ms, all_reduce(3), time + 97ms - sent);
      job.finished(rank, time + 92ms, all_reduce(3));
    }
  }
  const Diagnosis diagnosis = job.killed_at(Script::kThen + 4s);
  ASSERT_EQ(culprits(diagnosis), "late_rank 4");
  EXPECT_NEAR(to_seconds(diagnosis.findings[0].lost.value_or(0s)), 40 * 0.07, 0.2);
}

/// Each of four ranks works 4 ms, then starts an exchange with its neighbours, which goes on beside its next
/// work.
TEST(SlowJob, ALagThatARingOnlyCarriesAlongIsPaidOnce) {
  Script job(4);
  for (int rank = 0; rank < 4; ++rank) job[rank].communicator(0xb, rank, 4);
  for (int turn = 0; turn < 20; ++turn) {
    const Nanos time = Script::kThen + turn * 102ms;
    for (int rank = 0; rank < 4; ++rank) {
      for (int layer = 1; layer <= 24; ++layer) {
        const Nanos lag = rank == 2 ? 1ms : 0ms;
        const Nanos length = (rank == 0 ? 0ms : 1ms) - lag + 100us;
        job.finished(rank, time + layer * 4ms + lag, message(2, format::kSendCode, (rank + 1) % 4), length);
        job.finished(rank, time + layer * 4ms + lag, message(2, format::kRecvCode, (rank + 3) % 4), length);
      }
      job.finished(rank, time + (rank == 2 ? 101ms : 100ms), all_reduce(1, 1), rank == 2 ? 1ms : 2ms);
    }
  }
  const Diagnosis diagnosis = job.killed_at(Script::kThen + 2040ms);
  EXPECT_EQ(culprits(diagnosis), "healthy") << words_of(diagnosis);
  EXPECT_EQ(diagnosis.communicators.at(1).role, Role::context);
}

TEST(StoppedJob, ACheckpointDoesNotHideALaterHang) {
  const auto checkpoint = [](int rank, int at) { return rank == 0 && at == 10 ? 14s : 0s; };
  EXPECT_THAT(culprits(judge({.input = checkpoint, .stops = 2, .stands_for = 12s}).diagnosis),
              testing::StartsWith("hang 2"));
  EXPECT_THAT(culprits(judge({.input = checkpoint, .stops = 0, .stands_for = 20s}).diagnosis),
              testing::StartsWith("hang 0"));
  const Diagnosis in_the_next = judge({.input = checkpoint, .stops = 0, .stands_for = 12s}).diagnosis;
  EXPECT_THAT(culprits(in_the_next), testing::Not(HasSubstr("hang")));
  EXPECT_THAT(words_of(in_the_next), HasSubstr("has stood in"));
}

TEST(StoppedJob, KilledWhileAllRanksStoodStillIsNeverHealthy) {
  EXPECT_EQ(culprits(judge({.stops = -1, .stands_for = 30s}).diagnosis), "hang");
  EXPECT_EQ(culprits(judge({.stops = -1, .stands_for = 3s}).diagnosis), "undecided");
  EXPECT_EQ(culprits(judge({.stops = -1, .stands_for = 50ms}).diagnosis), "healthy");
  EXPECT_EQ(culprits(judge({.stands_for = 30s}).diagnosis), "healthy");
}

}  // namespace
}  // namespace collsight::test
