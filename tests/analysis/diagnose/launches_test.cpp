// Verdicts at level `launches`.
#include "analysis/diagnose/diagnosed.hpp"

namespace collsight::test {
namespace {

format::OpRecord unwatched(std::uint8_t flags = 0) {
  format::OpRecord op = all_reduce(1);
  op.flags = flags;
  return op;
}

/// A launch with stamps, of which those that are `kUnknownTime` never come.
void stamped(SegmentBuilder& builder, Nanos enqueued, Nanos start, Nanos end) {
  const std::uint32_t launch = builder.next_id();
  builder.add(enqueued, format::LaunchedOp{builder.enqueue(enqueued, unwatched()), launch});
  const auto on_gpu = [](Nanos time) { return static_cast<std::uint64_t>((time + 1h).count()); };
  if (known(start)) builder.add(start, format::LaunchStart{.launch = launch, .gpu_ns = on_gpu(start)});
  if (known(end)) builder.add(end, format::LaunchEnd{.launch = launch, .gpu_ns = on_gpu(end)});
}

TEST(Launches, ARankWhoseGpuIsLateIsNamedThoughItsCallsAreOnTime) {
  Script job(3);
  for (Nanos time = Script::kThen; time < 3s; time += 100ms) {
    for (int rank = 0; rank < 3; ++rank)
      stamped(job[rank], time, time + (rank == 1 ? 40ms : 1ms), time + 41ms);
  }
  EXPECT_EQ(culprits(job.killed_at(3s)), "late_rank 1");
}

TEST(Launches, ARankWhoseGpuNeverBeginsIsTheOneThatHangs) {
  Script job(3);
  for (int rank = 0; rank < 3; ++rank)
    stamped(job[rank], 1s, rank == 2 ? kUnknownTime : 1001ms, kUnknownTime);
  EXPECT_EQ(culprits(job.killed_at(30s)), "hang 2");
}

TEST(Launches, AHangInACallWithoutStampsIsFoundAndBlamesNobody) {
  for (const Nanos killed : {1100ms, 30000ms}) {
    Script job(3);
    for (int rank = 0; rank < 3; ++rank) {
      job[rank].enqueue(1s, unwatched());
      stamped(job[rank], 1001ms, kUnknownTime, kUnknownTime);
    }
    const Diagnosis diagnosis = job.killed_at(killed);
    EXPECT_EQ(culprits(diagnosis) == "hang", killed == 30s) << culprits(diagnosis);
    EXPECT_EQ(words_of(diagnosis).find("every rank arrived"), std::string::npos);
  }
}

}  // namespace
}  // namespace collsight::test
