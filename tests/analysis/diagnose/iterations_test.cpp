// A job's loop, its layout, and where an iteration goes.
#include <random>

#include "analysis/diagnose/parallel_job.hpp"
#include "analysis/iterations/what_if.hpp"
#include "output/text/iterations.hpp"

namespace collsight::test {
namespace {

constexpr auto kSharded = ParallelJob::Sharing::shards;

void expect_its_loop(const ParallelJob& job, const std::string& which) {
  const auto [diagnosis, time] = judge(job);
  EXPECT_EQ(culprits(diagnosis), "healthy") << which << ": " << words_of(diagnosis);
  ASSERT_TRUE(diagnosis.iterations) << which;
  EXPECT_NEAR(diagnosis.iterations->loop.count(), job.iterations, 1) << which;
  ParallelJob plain = job;
  plain.evaluates_every = 0;
  EXPECT_NEAR(share(diagnosis.iterations->median * (job.iterations - 1),
                    job.evaluates_every == 0 ? time : judge(plain).time),
              1, 0.03)
      << which;
}

TEST(Iterations, AreFoundInAnyLayoutAmongLoggingAndEvaluation) {
  std::mt19937 random(3);
  for (unsigned seed = 1; seed <= 24; ++seed) {
    ParallelJob job{.stages = std::array{1, 1, 2, 4}.at(random() % 4),
                    .replicas = 2,
                    .tensor = 1 + static_cast<int>(random() % 2),
                    .sharing = random() % 2 == 0 ? kSharded : ParallelJob::Sharing::buckets,
                    .layers = 2 + static_cast<int>(random() % 4),
                    .clips = random() % 2 == 0,
                    .iterations = 48,
                    .logs_every = std::array{0, 1, 5, 7, 10}.at(random() % 5),
                    .evaluates_every = std::array{0, 0, 12, 20}.at(random() % 4),
                    .sizes_vary = random() % 2 == 0,
                    .seed = seed};
    job.micro_batches = job.stages * (1 + static_cast<int>(random() % 3));
    expect_its_loop(
        job, fmt::format("seed {}: {}x{} shards {} layers {} micro {} clips {} logs {} evaluates {} vary {}",
                         seed, job.stages, job.tensor, job.sharing == kSharded, job.layers, job.micro_batches,
                         job.clips, job.logs_every, job.evaluates_every, job.sizes_vary));
  }
}

TEST(Iterations, HoldAllTheMicroBatchesBetweenTwoNorms) {
  for (const int micro_batches : {2, 3, 8}) {
    expect_its_loop(
        {.sharing = kSharded, .micro_batches = micro_batches, .reduces_each = true, .clips = true},
        std::to_string(micro_batches));
  }
}

TEST(Iterations, HoldAllTheLayersOfAJobWhoseCallsAreAllAlike) {
  for (const int layers : {2, 6, 16})
    expect_its_loop({.replicas = 1, .tensor = 4, .layers = layers}, std::to_string(layers));
}

TEST(Iterations, AreNotTheMicroBatchesOfAPipeline) {
  for (const int stages : {2, 4})
    expect_its_loop({.stages = stages, .replicas = 1, .micro_batches = 32, .iterations = 8},
                    std::to_string(stages));
}

TEST(Iterations, ThatNothingEndsAreSaidToBeInDoubt) {
  for (const bool runs_ahead : {true, false}) {
    Script job(2);
    for (int turn = 0; turn < 60; ++turn) {
      const Nanos time = Script::kThen + turn * 10ms;
      for (const int rank : {0, 1}) {
        const std::uint32_t id = job[rank].enqueue(time - (runs_ahead ? 30ms : 1ms), all_reduce(1));
        job[rank].start(time, id);
        job[rank].end(time + 1ms, id);
      }
    }
    EXPECT_EQ(job.killed_at(800ms).iterations.value().loop.may_be_parts, runs_ahead);
  }
}

TEST(Iterations, AreNotFoundInCallsThatDoNotRepeat) {
  Script job(2);
  std::mt19937 random(1);
  for (int at = 0; at < 300; ++at) {
    format::OpRecord op = all_reduce(1, 1000 + random() % 100'000);
    op.function = static_cast<std::uint8_t>(random() % 5);
    for (const int rank : {0, 1}) job.finished(rank, Script::kThen + at * 2ms, op);
  }
  const Diagnosis diagnosis = job.killed_at(1s);
  EXPECT_FALSE(diagnosis.iterations);
  EXPECT_THAT(words_of(diagnosis), HasSubstr("No loop was found"));
}

TEST(Iterations, FollowTheProgramsOwnRanges) {
  const Scratch scratch;
  const Nanos turn = write_parallel_job(scratch.path(), {.replicas = 2}) / 39;
  SegmentBuilder probe(scratch.path(), 0, 2, {{"probe", "cupti"}, {"host", "node"}});
  const auto range = [&](const std::string& text, Nanos from, Nanos to) {
    const std::uint32_t name = probe.fact({}, {{"kind", "name"}, {"text", text}});
    probe.add(to, format::GpuActivityRecord{.start_ns = probe.monotonic_ns(from),
                                            .end_ns = probe.monotonic_ns(to),
                                            .name = name,
                                            .activity = static_cast<std::uint8_t>(format::Activity::range)});
  };
  for (int at = 0; at < 8; ++at) {
    range(fmt::format("Train step {}", at), 300ms + 5 * at * turn, 299ms + 5 * (at + 1) * turn);
    range("optimizer.step", 300ms + 5 * at * turn, 299ms + 5 * (at + 1) * turn);
  }
  probe.finish(3s, WriterState::exited);
  const Iterations found = diagnose(read_recording(scratch.path())).iterations.value();
  EXPECT_EQ(found.loop.source, LoopSource::nvtx);
  EXPECT_EQ(found.loop.count(), 8);
  EXPECT_NEAR(share(found.median, 5 * turn), 1, 0.005);
}

TEST(Iterations, ACheckpointIsAPauseAndNoChangeOfPace) {
  const Diagnosis diagnosis = judge({.input = [](int, int at) { return at == 17 ? 14s : 0s; }}).diagnosis;
  EXPECT_EQ(culprits(diagnosis), "healthy");
  EXPECT_THAT(diagnosis.iterations.value().pauses, testing::ElementsAre(17));
  EXPECT_TRUE(diagnosis.iterations.value().changes.empty());
}

TEST(Layout, CommunicatorsGetTheirRolesFromTheirTraffic) {
  const auto layout_of = [](const ParallelJob& job) { return layout_text(judge(job).diagnosis); };
  EXPECT_EQ(layout_of({}), "data-parallel groups of 4");
  EXPECT_EQ(layout_of({.sharing = kSharded}), "data-parallel groups of 4");
  EXPECT_EQ(layout_of({.stages = 3, .replicas = 1, .micro_batches = 4}), "3 pipeline stages");
  for (const auto sharing : {ParallelJob::Sharing::buckets, kSharded}) {
    EXPECT_EQ(layout_of({.stages = 2, .replicas = 3, .tensor = 2, .sharing = sharing, .micro_batches = 4}),
              "2 pipeline stages, data-parallel groups of 3, tensor-parallel groups of 2");
  }
}

TEST(Layout, TwoGroupsThatLookAlikeHaveNoRole) {
  for (const CommunicatorSummary& comm : diagnosis_of({.ranks = 8, .group = 2}).communicators)
    EXPECT_EQ(comm.role, Role::unknown);
}

TEST(Layout, FrameworksNamesGiveRoles) {
  EXPECT_EQ(role_named("group 3, mesh_dp_shard"), Role::data);
  EXPECT_EQ(role_named("group 9, DATA_PARALLEL_GROUP_WITH_CP"), Role::data);
  EXPECT_EQ(role_named("group 72, EXPERT_MODEL_PARALLEL_GROUP"), Role::expert);
  EXPECT_EQ(role_named("group 5, EXPERT_TENSOR_AND_MODEL_PARALLEL_GROUP"), Role::unknown);
  EXPECT_EQ(role_named("group 0, default_pg"), std::nullopt);
}

TEST(Breakdown, AnEvenPipelineWaitsOnlyInItsBubble) {
  const Iterations found =
      judge({.stages = 4, .replicas = 1, .micro_batches = 4, .transfer = 30us}).diagnosis.iterations.value();
  const Breakdown parts = found.breakdown.value();
  // Of 4 + 3 slots, a stage works in 4.
  EXPECT_NEAR(share(parts.bubble, parts.total), 3.0 / 7, 0.02);
  EXPECT_LT(share(parts.waiting, parts.total), 0.02);
  EXPECT_NEAR(to_us(parts.work), 4 * 6 * 6000 + 1500, 1000);
}

TEST(Breakdown, ThePathOfALateRanksIterationRunsThroughIt) {
  const Iterations found = judge({.stages = 2,
                                  .replicas = 2,
                                  .micro_batches = 4,
                                  .pace = [](int rank, int) { return rank == 3 ? 2.0 : 1.0; }})
                               .diagnosis.iterations.value();
  Nanos time{};
  Nanos on_it{};
  for (const PathPart& part : found.path) {
    EXPECT_EQ(std::exchange(time, part.to), part.from);
    on_it += part.rank == 3 && !part.function ? part.to - part.from : 0ms;
  }
  EXPECT_EQ(time, found.loop.times[found.typical]);
  EXPECT_GT(share(on_it, time), 0.8);
}

TEST(Replay, OfAnUnchangedRunGivesEachIterationsTime) {
  const Scratch scratch;
  write_parallel_job(scratch / "simulated",
                     {.stages = 2, .replicas = 2, .tensor = 2, .sharing = kSharded, .micro_batches = 4});
  ASSERT_EQ(scratch.run("tar xf $SOURCE/tests/fixtures/launches-v1.tar.xz").status, 0);
  for (const char* folder : {"simulated", "decode-late-32", "decode-none-28"}) {
    const Trace trace = read_recording(scratch / folder);
    const Matches matches(trace);
    const JobModel model(trace, matches);
    EXPECT_EQ(replay(model, WhatIf{}).times, model.loop.value().times) << folder;
  }
}

TEST(Replay, GivesWhatTheSameJobTakesWithQuickerCommunication) {
  ParallelJob job{.stages = 2, .replicas = 1, .tensor = 2, .micro_batches = 4, .transfer = 3ms};
  const Scratch scratch;
  write_parallel_job(scratch.path(), job);
  const Trace trace = read_recording(scratch.path());
  const Matches matches(trace);
  const JobModel model(trace, matches);
  const Replayed quicker =
      replay(model.graph, model.loop, {.transfer = [](const Meeting&, Nanos time) { return time / 2; }});
  job.transfer /= 2;
  EXPECT_NEAR(share(quicker.times.at(20) * 39, judge(job).time), 1, 0.01);
}

}  // namespace
}  // namespace collsight::test
