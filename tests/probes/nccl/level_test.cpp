// Changing the level of a running job, and sampling.
#include <set>

#include "probes/nccl/interface.hpp"
#include "probes/nccl/replayed.hpp"

namespace collsight::test {
namespace {

/// Waits until the mask shows that the request was seen.
std::string ask_for(const std::string& level) {
  return fmt::format("1 shell echo {} > run/level\n1 await {} {}\n", level, int{nccl::kProxyStep},
                     level == "steps" ? int{nccl::kProxyStep} : 0);
}

bool printed_mask_has_channels(const Outcome& outcome) {
  return (std::stoi(outcome.out) & nccl::kKernelChannel) != 0;
}

TEST_F(Replayed, LevelRisesAndFallsInARunningJob) {
  const Written written = replay(kAtOps, {kInit + all_reduce(1, 0) + ask_for("steps") + all_reduce(2, 1) +
                                          ask_for("ops") + all_reduce(3, 2) + "1 mask\n1 finalize 1\n"});
  EXPECT_THAT(values_of(written, "level", "level"), ElementsAre("ops", "steps", "ops"));
  EXPECT_THAT(flags_of_ops(written), ElementsAre(0, format::kTimed, 0));
  EXPECT_THAT(written.all<format::TransferRecord>(), SizeIs(1));
  EXPECT_FALSE(printed_mask_has_channels(outcome));
}

TEST_F(Replayed, KernelsStayOffOnceNcclCouldHangOnThem) {
  for (const auto& [version, cause] :
       {std::pair{5, "1 start 1 1 collective_call 0 AllReduce 8 ncclInt8 0 1\n"},
        {5, "1 start 1 1 message_call 0 Send 8 ncclInt8 0\n"},
        {6, "1 start 1 1 collective_call 0 Broadcast 8 ncclInt8 1 0\n"},
        {4, ""}}) {
    const Written written = replay(
        kAtOps, {kInit + cause + ask_for("steps") + "1 init 2 172 2 2 0\n" + all_reduce(1, 0) + "1 mask\n"},
        version);
    EXPECT_FALSE(printed_mask_has_channels(outcome)) << cause;
    EXPECT_THAT(flags_of_ops(written), ElementsAre(0));
    EXPECT_THAT(written.all<format::TransferRecord>(), SizeIs(1));
    EXPECT_EQ(occurrences(outcome.err, "stay untimed"), 1U);
  }
}

TEST_F(Replayed, KernelsThatMustStayOnAreNotRecordedAtLevelOps) {
  const Written written = replay(kAtSteps, {kInit + "1 start 1 1 message_call 0 Send 8 ncclInt8 0\n" +
                                            ask_for("ops") + all_reduce(1, 0) + "1 mask\n"});
  EXPECT_TRUE(printed_mask_has_channels(outcome));
  EXPECT_THAT(flags_of_ops(written), ElementsAre(0));
  EXPECT_THAT(written.all<format::ChannelStart>(), IsEmpty());
}

TEST_F(Replayed, EarlierRunsRequestAndAnUnknownLevelChangeNothing) {
  const Written written = replay("", {"1 shell mkdir run; echo ops > run/level\n" + kInit +
                                      "1 shell sleep 0.7; echo all > run/level\n1 finalize 1\n"});
  EXPECT_THAT(values_of(written, "level", "level"), ElementsAre("kernels"));
  EXPECT_THAT(outcome.err, HasSubstr("run/level: unknown level; expected ops, launches, kernels or steps"));
}

TEST_F(Replayed, NcclWithoutKernelEventsIsRecordedAsLevelOps) {
  const Written written = replay("", {kInit + all_reduce(1, 0)}, 2);
  EXPECT_THAT(values_of(written, "level", "level"), ElementsAre("ops"));
  EXPECT_THAT(outcome.err, HasSubstr("NCCL before 2.26"));
}

TEST_F(Replayed, SamplingKeepsEveryOpAndTimesTheSameOnesOnEachRank) {
  constexpr int kCollectives = 400;
  const auto timed_on = [&](int rank) {
    std::string capture = fmt::format("1 init 1 171 2 2 {}\n", rank);
    for (int seq = 0; seq < kCollectives; ++seq) capture += all_reduce(seq + 1, seq);
    const Written written = replay(kAtSteps + " COLLSIGHT_SAMPLE=4", {capture});
    EXPECT_THAT(written.all<format::CallRecord>(), SizeIs(kCollectives));
    EXPECT_THAT(values_of(written, "level", "sample"), ElementsAre("4"));
    auto flags = flags_of_ops(written);
    const auto timed = static_cast<std::size_t>(std::ranges::count(flags, format::kTimed));
    EXPECT_THAT(written.all<format::ChannelEnd>(), SizeIs(timed));
    EXPECT_THAT(written.all<format::TransferRecord>(), SizeIs(timed));
    EXPECT_THAT(written.all<format::MarkRecord>(), SizeIs(2 * timed));
    EXPECT_NEAR(static_cast<double>(timed), kCollectives / 4.0, 30);
    return flags;
  };
  EXPECT_EQ(timed_on(0), timed_on(1));
}

TEST_F(Replayed, SamplingPicksBothEndsOfAMessage) {
  const auto timed_on = [&](int rank, const char* function) {
    std::string capture = fmt::format("1 init 1 171 2 2 {}\n", rank);
    for (int seq = 1; seq <= 50; ++seq)
      capture += fmt::format("1 start 1 {} message 0 0 {} 8 ncclInt8 {} 1\n", seq, function, 1 - rank);
    return flags_of_ops(replay("COLLSIGHT_SAMPLE=2", {capture}));
  };
  const auto sent = timed_on(0, "Send");
  EXPECT_THAT(sent, IsSupersetOf({0, int{format::kTimed}}));
  EXPECT_EQ(timed_on(1, "Recv"), sent);
}

TEST_F(Replayed, BadSampleGivesOneWarningAndTimesAll) {
  EXPECT_THAT(flags_of_ops(replay("COLLSIGHT_SAMPLE=0", {kInit + all_reduce(1, 0)})),
              ElementsAre(format::kTimed));
  EXPECT_EQ(occurrences(outcome.err, "COLLSIGHT_SAMPLE"), 1U);
}

}  // namespace
}  // namespace collsight::test
