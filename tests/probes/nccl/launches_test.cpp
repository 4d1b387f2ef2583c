// Level `launches`, on a stand-in for CUDA's stream.
#include <random>

#include "probes/nccl/interface.hpp"
#include "probes/nccl/replayed.hpp"
#include "probes/nccl/stamps/pacer.hpp"

namespace collsight::test {
namespace {

using format::LaunchedOp;
using format::LaunchEnd;
using format::LaunchStart;
using format::OpRecord;

std::string on_gpu(int generation = 9) {
  return fmt::format("1 load {}\n1 stream gpu {}\n", built("tests/fake-gpu/libcuda.so.1").string(),
                     generation);
}

enum class Reported : std::uint8_t { whole, as_captured, call_alone };

/// One all-reduce from call to launch. It takes handles from 10 times `tag`.
std::string launched(int tag, int seq, Reported reported = Reported::whole) {
  const std::string launch =
      reported == Reported::call_alone
          ? "1 stream kernel\n"
          : fmt::format("1 start 1 {0}2 launch {0}0\n1 stream kernel\n1 stop {0}2\n", tag);
  const std::string op = fmt::format(
      "1 start 1 {0}3 collective {0}1 0 {1} AllReduce 8 ncclFloat32 0 1 RING LL\n1 stop {0}3\n", tag, seq);
  return fmt::format(
      "1 start 1 {0}0 group_call 0\n1 start 1 {0}1 collective_call {0}0 AllReduce 8 ncclFloat32 0 {1}\n"
      "1 stop {0}1\n{2}{3}1 stop {0}0\n",
      tag, reported == Reported::as_captured ? 1 : 0, launch, reported == Reported::whole ? op : "");
}

std::string graph_of(int all_reduces, const std::string& before_each = "1 stream compute\n1 stream event\n") {
  std::string text = "1 stream capture\n";
  for (int tag = 1; tag <= all_reduces; ++tag)
    text += before_each + launched(100 + tag, 0, Reported::as_captured);
  return text + "1 stream end\n";
}

const std::string kShow = "1 stream show\n";
const std::string kReplay = "1 stream replay 1\n";

std::vector<std::int64_t> orders_of(const Written& written) {
  return each_of<OpRecord>(written, [](const OpRecord& op) { return op.order; });
}

TEST_F(Replayed, TheDefaultLevelPutsStampsAroundALaunchAndAsksForNoKernelEvents) {
  const Written written = replay("", {on_gpu() + kInit + launched(1, 0) + "1 mask\n" + kShow});
  EXPECT_THAT(values_of(written, "level", "level"), ElementsAre("launches"));
  EXPECT_EQ(std::stoi(outcome.out) & nccl::kKernelChannel, 0);
  EXPECT_THAT(outcome.out, testing::EndsWith("\nstamp nccl stamp \n"));
  const LaunchedOp tie = written.all<LaunchedOp>().at(0);
  EXPECT_EQ(tie.op, written.all<OpRecord>().at(0).id);
  EXPECT_EQ(written.all<OpRecord>().at(0).stream, 1);
  EXPECT_EQ(written.all<LaunchStart>().at(0).launch, tie.launch);
  EXPECT_EQ(written.all<LaunchEnd>().at(0).launch, tie.launch);
  EXPECT_GT(written.all<LaunchEnd>().at(0).gpu_ns, written.all<LaunchStart>().at(0).gpu_ns);
}

TEST_F(Replayed, NothingIsLaunchedAtLevelOpsOrWhereStampsCannotRun) {
  for (const auto& [variables, gpu, level] : {std::tuple{kAtOps, on_gpu(), "ops"},
                                              {"", on_gpu(8), "kernels"},
                                              {"", on_gpu() + "1 stream refuse\n", "kernels"}}) {
    const Written written = replay(variables, {gpu + kInit + launched(1, 0) + kShow});
    EXPECT_EQ(outcome.out, "nccl \n");
    EXPECT_THAT(values_of(written, "level", "level"), ElementsAre(level));
  }
}

TEST_F(Replayed, EachReplayHasItsOpsInOrderWithTheirTimes) {
  const Written written = replay("", {on_gpu() + kInit + graph_of(2) + kShow + kReplay + kReplay + kReplay});
  EXPECT_EQ(outcome.out, "compute nccl ^stamp compute nccl ^stamp \n");
  EXPECT_THAT(orders_of(written), ElementsAre(0, 1, 2, 3, 4, 5));
  EXPECT_THAT(flags_of_ops(written), Each(format::kFromGraph | format::kCountsReplays));
  EXPECT_THAT(written.all<LaunchEnd>(), SizeIs(6));
}

TEST_F(Replayed, OneInFourIsStampedWhereAGraphHasNothingBetweenThem) {
  const Written written = replay("", {on_gpu() + kInit + graph_of(6, "1 stream event\n") + kShow + kReplay});
  EXPECT_EQ(outcome.out, "nccl ^stamp nccl nccl nccl nccl ^stamp nccl \n");
  EXPECT_THAT(written.all<OpRecord>(), SizeIs(6));
}

TEST_F(Replayed, AHungReplayShowsTheKernelThatBeganAndThoseThatDidNot) {
  const Written written = replay("", {on_gpu() + kInit + graph_of(4) + "1 stream hang 3\n" + kReplay});
  EXPECT_THAT(written.all<OpRecord>(), SizeIs(4));
  EXPECT_THAT(written.all<LaunchStart>(), SizeIs(3));
  EXPECT_THAT(written.all<LaunchEnd>(), SizeIs(2));
}

TEST_F(Replayed, ARefusedStampIsCountedAndLeavesTheJobsKernelsInOrder) {
  const Written written =
      replay("", {on_gpu() + kInit + "1 stream refuse\n" + launched(1, 0) + graph_of(2) + kShow + kReplay});
  EXPECT_EQ(outcome.out, "nccl compute nccl compute nccl \n");
  EXPECT_EQ(written.status.dropped, 3U);
  EXPECT_THAT(written.all<LaunchedOp>(), IsEmpty());
  EXPECT_EQ(occurrences(outcome.err, "refused a stamp"), 1U);
}

TEST_F(Replayed, ReplaysAfterLostStampsAreCountedAsDroppedAndNotNumberedWrongly) {
  const Written written = replay("", {on_gpu() + kInit + graph_of(1) + kReplay +
                                      "1 init 2 172 2 2 0\n1 finalize 2\n1 stream lap\n" + kReplay});
  EXPECT_THAT(orders_of(written), ElementsAre(0));
  EXPECT_GT(written.status.dropped, 100'000U);
}

TEST_F(Replayed, LaunchesThatNcclDoesNotReportGetStampsFromTheSecondOn) {
  replay("", {on_gpu() + kInit + launched(1, 0, Reported::call_alone) + launched(2, 0, Reported::call_alone) +
              launched(3, 0) + kShow});
  EXPECT_EQ(outcome.out, "nccl stamp nccl stamp stamp nccl stamp \n");
}

TEST_F(Replayed, BroadcastsOfNewNcclGetStampsFromTheFirstOn) {
  const Written written =
      replay("",
             {on_gpu() + kInit +
              "1 start 1 1 group_call 0\n1 start 1 2 collective_call 1 Broadcast 8 ncclInt8 0 0\n"
              "1 stream kernel\n" +
              kShow},
             7);
  EXPECT_EQ(outcome.out, "stamp nccl stamp \n");
  EXPECT_EQ(written.all<LaunchedOp>().at(0).op, written.all<format::CallRecord>().at(0).id);
}

TEST_F(Replayed, AnUnreportedLaunchInAGraphIsStampedOrElseOwnedUpTo) {
  const std::string call =
      "1 stream capture\n1 start 1 1 group_call 0\n1 start 1 2 collective_call 1 AllReduce 8 ncclInt8 0 1\n";
  // The second launch is on a thread of NCCL's, for a call on the default stream.
  for (const auto& [launch, unseen] : {std::pair{"1 stream kernel\n", ""}, {"2 stream kernel\n", "yes"}}) {
    const Written written =
        replay("", {on_gpu() + kInit + call + launch + "1 stream end\n" + kReplay + "1 init 2 172 2 2 0\n"});
    EXPECT_EQ(values_of(written, "level", "unseen_graphs").back(), unseen);
    EXPECT_THAT(written.all<LaunchEnd>(), SizeIs(*unseen == '\0' ? 1 : 0));
  }
}

TEST_F(Replayed, GraphsCapturedWhileTheLevelIsDownAreStillCounted) {
  const std::string lower =
      "1 shell echo ops > run/level; until grep -qa level=ops run/*.collsight; do sleep 0.05; done\n";
  const Written written = replay("", {on_gpu() + kInit + lower + graph_of(2) + kReplay});
  EXPECT_THAT(orders_of(written), ElementsAre(0, 1));
  EXPECT_THAT(written.all<LaunchStart>(), IsEmpty());
}

TEST_F(Replayed, OldNcclsLaunchesAndReplaysAreSeenThroughItsLaunchFunction) {
  const std::string kernel = "1 stream kernel ncclDevKernel_ReduceScatter_Sum_f32_RING_LL\n";
  const auto eager = [&](int seq) {
    return kernel +
           fmt::format("1 start 1 {0}1 collective 0 0 {0} AllReduce 8 ncclFloat32 0 1 RING LL\n", seq);
  };
  for (const int version : {3, 4}) {
    const Written written = replay("",
                                   {on_gpu() + kInit + eager(0) + eager(1) + "1 stream capture\n" + kernel +
                                    "1 stream end\n" + kShow + kReplay + kReplay},
                                   version);
    EXPECT_EQ(outcome.out, "nccl stamp nccl stamp nccl ^stamp \n");
    EXPECT_THAT(each_of<OpRecord>(written, [](const OpRecord& op) { return op.function; }),
                ElementsAre(4, 4, 3, 3));
    EXPECT_THAT(written.all<LaunchEnd>(), SizeIs(3));
  }
}

TEST(Pacer, BoundsTheRateAndRanksThatRunApartMostlyAgree) {
  std::mt19937_64 random(14);
  stamps::Pacer one;
  stamps::Pacer other;
  int by_one = 0;
  int by_both = 0;
  constexpr std::int64_t kSecond = 1'000'000'000;
  for (std::int64_t now = 0; now < kSecond; now += 10'000) {
    const std::uint64_t hash = random();
    const bool first = one.admits(hash, now);
    const bool second = other.admits(hash, now + kSecond + static_cast<std::int64_t>(random() % 200'000));
    by_one += first ? 1 : 0;
    by_both += first && second ? 1 : 0;
  }
  EXPECT_THAT(by_one, testing::AllOf(testing::Gt(2500), testing::Lt(2800)));
  EXPECT_GT(by_both, by_one * 9 / 10);
}

TEST(Pacer, AdmitsEveryLaunchOfAJobThatLeavesTimeBetweenThem) {
  stamps::Pacer pacer;
  for (std::int64_t now = 0; now < 1'000'000'000; now += 500'000) ASSERT_TRUE(pacer.admits(1, now));
}

}  // namespace
}  // namespace collsight::test
