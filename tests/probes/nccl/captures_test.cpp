// What the probe records of callbacks that real NCCL made.
#include <map>
#include <set>

#include "model/collective.hpp"
#include "probes/nccl/replayed.hpp"

namespace collsight::test {
namespace {

using format::MarkKind;
using format::StepState;

Texts described_ops(const Written& written) {
  Texts texts;
  for (const format::OpRecord& op : written.all<format::OpRecord>()) {
    texts.push_back(fmt::format("{} #{} {} x {} peer {} order {}", name(static_cast<Collective>(op.function)),
                                op.seq, std::uint64_t{op.count}, name(static_cast<DataType>(op.data_type)),
                                op.peer, op.order));
  }
  return texts;
}

class EveryInterface : public Replayed, public testing::WithParamInterface<int> {};
INSTANTIATE_TEST_SUITE_P(Version, EveryInterface, testing::Range(1, 8), testing::PrintToStringParamName());

TEST_P(EveryInterface, RecordsTheSameCollectives) {
  const int version = GetParam();
  const std::string capture = captured("collectives.0");
  const Written written = replay(kAtSteps, {capture}, version);

  EXPECT_EQ(format::field(written.process, "profiler_interface"), std::to_string(version));
  EXPECT_THAT(values_of(written, "comm", "id"), ElementsAre(fmt::format("{:x}", 10350739735011047219U)));
  EXPECT_THAT(values_of(written, "comm", "ranks"), ElementsAre(version >= 4 ? "2" : ""));
  EXPECT_THAT(
      described_ops(written),
      ElementsAre(
          "all_reduce #0 1024 x float32 peer 0 order 0", "all_reduce #1 1024 x float32 peer 0 order 1",
          "all_reduce #2 1048576 x float32 peer 0 order 2", "all_gather #0 1024 x int8 peer 0 order 3",
          "reduce_scatter #0 512 x bfloat16 peer 0 order 4", "broadcast #0 400 x int8 peer 1 order 5",
          "reduce #0 100 x uint8 peer 0 order 6", "all_reduce #3 16 x float32 peer 0 order 7",
          "all_reduce #4 4096 x float32 peer 0 order 8", "all_gather #1 32 x int8 peer 0 order 9"));
  const format::OpRecord large = written.all<format::OpRecord>().at(2);
  EXPECT_EQ(static_cast<Algorithm>(large.algorithm), Algorithm::ring);
  EXPECT_EQ(static_cast<Protocol>(large.protocol), Protocol::simple);
  EXPECT_EQ(large.channels, version >= 4 ? 2 : 0);
  EXPECT_THAT(flags_of_ops(written), Each(version >= 3 ? format::kTimed : 0));

  EXPECT_THAT(written.all<format::CallRecord>(), SizeIs(version >= 5 ? 10 : 0));
  const std::vector<format::CallSize> sizes = written.all<format::CallSize>();
  ASSERT_EQ(sizes.empty(), version < 5);
  if (version >= 5) {
    const format::OpRecord first = written.all<format::OpRecord>().at(0);
    EXPECT_EQ(std::tuple(sizes[0].id, +sizes[0].count, +sizes[0].data_type),
              std::tuple(first.id, +first.count, +first.data_type));
  }
  const std::size_t channels = version >= 3 ? occurrences(capture, " channel ") : 0;
  EXPECT_THAT(written.all<format::ChannelStart>(), SizeIs(channels));
  EXPECT_THAT(written.all<format::ChannelEnd>(), SizeIs(channels));
  for (const auto& end : written.all<format::ChannelEnd>()) EXPECT_EQ(end.gpu_ns != 0, version >= 4);
  EXPECT_THAT(written.all<format::TransferRecord>(), SizeIs(occurrences(capture, " proxy_op ")));
  EXPECT_THAT(written.all<format::TransferEnd>(), SizeIs(occurrences(capture, " proxy_op ")));
  EXPECT_EQ(written.status.dropped, 0U);
  EXPECT_EQ(written.status.state, format::WriterState::closed);
}

TEST_P(EveryInterface, NumbersSendsAndReceivesPerPeerAndDirection) {
  const Texts ops = described_ops(replay("", {captured("messages.1")}, GetParam()));
  ASSERT_THAT(ops, SizeIs(20));
  EXPECT_THAT(Texts(ops.begin() + 1, ops.begin() + 10),
              ElementsAre("recv #0 10 x float32 peer 0 order 1", "recv #1 262144 x float32 peer 0 order 1",
                          "send #0 30 x float32 peer 0 order 1", "recv #2 30 x float32 peer 0 order 1",
                          "send #0 64 x float32 peer 1 order 1", "recv #0 64 x float32 peer 1 order 1",
                          "send #1 64 x float32 peer 0 order 1", "recv #3 64 x float32 peer 0 order 1",
                          "all_reduce #1 1024 x float32 peer 0 order 1"));
}

TEST_F(Replayed, LevelOpsWritesOnlyACallAndAnOp) {
  const Written written = replay(kAtOps, {captured("collectives.0")});
  std::size_t bytes = 0;
  for (const RawRecord& record : written.records) {
    if (record.type >= format::CallRecord::kType && record.type <= format::StepRecord::kType)
      bytes += 8 + 8 * record.payload.size();
  }
  EXPECT_EQ(bytes, 10U * 56);
  EXPECT_THAT(flags_of_ops(written), Each(0));
  EXPECT_THAT(outcome.err, IsEmpty());
}

TEST_F(Replayed, DefaultLevelTimesKernelsAndHasNoSteps) {
  const Written written = replay("", {captured("collectives.0")});
  EXPECT_THAT(values_of(written, "level", "level"), ElementsAre("kernels"));
  EXPECT_THAT(written.all<format::TransferRecord>(), IsEmpty());
  EXPECT_THAT(written.all<format::MarkRecord>(), IsEmpty());
  for (const format::OpRecord& op : written.all<format::OpRecord>()) {
    const auto of_op = [&](const format::ChannelEnd& end) { return end.op == op.id; };
    EXPECT_EQ(std::ranges::count_if(written.all<format::ChannelEnd>(), of_op), op.channels);
  }
}

TEST_F(Replayed, GroupedCallsKeepTheirOwnOps) {
  const Written written = replay("", {captured("collectives.0")});
  const auto calls = each_of<format::CallRecord>(written, [](auto call) { return call.id; });
  const auto ops = each_of<format::OpRecord>(written, [](auto op) { return op.id; });
  ASSERT_THAT(ops, SizeIs(10));

  EXPECT_EQ(ops, calls);
}

TEST_F(Replayed, CallPassesItsStagesInOrder) {
  const Written written = replay(kAtSteps, {captured("collectives.0")});
  std::vector<MarkKind> stages;
  for (const format::MarkRecord& mark : written.all<format::MarkRecord>()) {
    if (mark.id == written.all<format::CallRecord>().at(0).id) stages.push_back(mark.stage);
  }
  EXPECT_THAT(stages, ElementsAre(MarkKind::task_queued, MarkKind::group_ending, MarkKind::launching,
                                  MarkKind::launched, MarkKind::proxy_posted, MarkKind::group_ended));
  EXPECT_THAT(each_of<format::MarkRecord>(written, [](auto mark) { return mark.stage; }),
              IsSupersetOf({7, 8, 9}));
}

TEST_F(Replayed, EveryStepPassesItsWaitsAndHasOneSize) {
  const std::string capture = captured("collectives.0");
  const Written written = replay(kAtSteps, {capture});
  std::map<std::uint32_t, bool> sends;
  for (const auto& transfer : written.all<format::TransferRecord>()) sends[transfer.id] = transfer.sends != 0;
  std::map<std::pair<std::uint32_t, std::uint32_t>, std::vector<StepState>> steps;
  for (const auto& [step, bytes] : written.all<format::SizedStep>()) {
    const auto state = static_cast<StepState>(step.state);
    steps[{step.transfer, std::uint32_t{step.step}}].push_back(state);
    EXPECT_EQ(bytes > 0, state == (sends.at(step.transfer) ? StepState::wire : StepState::flush));
  }
  EXPECT_THAT(steps, SizeIs(occurrences(capture, " step ")));
  const std::vector sent{StepState::gpu, StepState::credit, StepState::wire, StepState::done};
  const std::vector received{StepState::wire, StepState::flush, StepState::gpu, StepState::done};
  for (const auto& [step, states] : steps) EXPECT_EQ(states, sends.at(step.first) ? sent : received);
}

TEST_F(Replayed, GraphReplaysAreOpsOfTheirOwnWithNoCall) {
  const Written written = replay("", {captured("graphs.0")}, 7);
  EXPECT_THAT(written.all<format::CallRecord>(), SizeIs(2));
  const int replayed = format::kTimed | format::kFromGraph;
  EXPECT_THAT(flags_of_ops(written), ElementsAre(format::kTimed, replayed, replayed, replayed, replayed,
                                                 replayed, replayed, format::kTimed, replayed, replayed));
  const auto ids = each_of<format::OpRecord>(written, [](auto op) { return op.id; });
  EXPECT_THAT(std::set(ids.begin(), ids.end()), SizeIs(10));
  EXPECT_EQ(written.all<format::OpRecord>().back().order, 9U);
}

TEST_F(Replayed, GraphReplaysAtLevelOpsAreNotCounted) {
  const Written written = replay(kAtOps, {captured("graphs.0")});
  const auto ops = written.all<format::OpRecord>();
  EXPECT_EQ(ops.at(1).flags, format::kFromGraph | format::kUnnumbered);
  EXPECT_EQ(ops.at(7).order, 1U);
}

TEST_F(Replayed, TimesThatNcclRepeatsAfterAGraphAreLeftOut) {
  // The capture's last two channels have the times of two earlier ones.
  const Written written = replay("", {captured("graphs.0")});
  const auto times = each_of<format::ChannelStart>(written, [](auto start) { return start.gpu_ns; });
  EXPECT_THAT(std::set(times.begin(), times.end()), SizeIs(times.size()));
  EXPECT_EQ(written.all<format::OpRecord>().back().flags, format::kFromGraph);
  EXPECT_THAT(values_of(written, "warning", "text"), ElementsAre(HasSubstr("wrong kernel times")));
}

TEST_F(Replayed, ChannelOfASendToSelfIsLeftOutFromThenOn) {
  const Written written = replay("", {captured("messages.0")});
  const auto ops = written.all<format::OpRecord>();
  ASSERT_THAT(ops, SizeIs(20));
  for (std::size_t number = 0; number < ops.size(); ++number) {
    const format::OpRecord& op = ops[number];
    const auto starts =
        std::ranges::count(written.all<format::ChannelStart>(), op.id, &format::ChannelStart::op);
    // The first all-to-all begins with the sixth op. Messages between the ranks use channel 1.
    EXPECT_EQ(op.flags, number < 5 ? format::kTimed : 0) << number;
    EXPECT_EQ(starts > 0, number < 5 || op.peer == 1) << number;
  }
  EXPECT_THAT(flags_of_ops(replay("", {captured("messages.0")}, 7)), Each(format::kTimed));
  EXPECT_THAT(writers.at(0).facts_of("warning"), IsEmpty());
}

TEST_F(Replayed, SplitCountsApartAndAbortLeavesItsOpOpen) {
  const Written written = replay(kAtSteps, {captured("split_and_abort.0")});
  EXPECT_THAT(values_of(written, "comm", "rank"), ElementsAre("0", "1"));
  EXPECT_THAT(values_of(written, "comm", "slot"), ElementsAre("0", "0"));
  EXPECT_THAT(values_of(written, "comm_end", "number"), ElementsAre("2", "1"));
  EXPECT_THAT(each_of<format::OpRecord>(written, [](auto op) { return 10 * op.comm + op.order; }),
              ElementsAre(10, 20, 11, 21));
  const std::uint32_t stuck = written.all<format::OpRecord>().back().id;
  EXPECT_THAT(each_of<format::ChannelStart>(written, [](auto start) { return start.op; }), Contains(stuck));
  EXPECT_THAT(each_of<format::ChannelEnd>(written, [](auto end) { return end.op; }),
              testing::Not(Contains(stuck)));
}

TEST_F(Replayed, RanksOfOneProcessKeepTheirOwnCounts) {
  const std::string pause = "1 init 9 9 1 1 0\n1 shell sleep 0.1\n";
  const Written written =
      replay(kAtSteps, {pause + captured("collectives.0"), pause + captured("collectives.1")});
  ASSERT_THAT(writers, SizeIs(1));
  std::set<std::string> slots;
  for (format::Fields comm : written.facts_of("comm")) {
    if (comm["ranks"] != "2") continue;
    slots.insert(comm["slot"]);
    std::vector<std::uint32_t> orders;
    for (const format::OpRecord& op : written.all<format::OpRecord>()) {
      if (std::to_string(op.comm) == comm["number"]) orders.push_back(op.order);
    }
    EXPECT_THAT(orders, ElementsAre(0, 1, 2, 3, 4, 5, 6, 7, 8, 9));
  }
  EXPECT_THAT(slots, SizeIs(2));
}

TEST_F(Replayed, RanksThatShareAGpuAndALibraryKeepTheirSlotsInEveryCommunicator) {
  const Written written = replay("", {"1 init 1 7 1 3 0\n2 init 2 7 1 3 1\n3 init 3 7 1 3 2\n"
                                      "3 init 4 8 1 2 1\n2 init 5 8 1 2 0\n"});
  EXPECT_THAT(values_of(written, "comm", "slot"), ElementsAre("0", "1", "2", "2", "1"));
}

}  // namespace
}  // namespace collsight::test
