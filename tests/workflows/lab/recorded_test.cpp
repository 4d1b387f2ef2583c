// What the lab takes from recordings.
#include "workflows/lab/recorded.hpp"

#include <gmock/gmock.h>

#include "support/shell.hpp"
#include "trace/recording.hpp"

namespace collsight::lab {
namespace {

using format::Activity;
using format::SocketCall;
using namespace std::chrono_literals;

Trace fixture(const std::string& name) {
  const test::Scratch scratch;
  EXPECT_EQ(scratch.run("tar xzf $SOURCE/tests/fixtures/" + name + ".tar.gz").status, 0);
  return read_recording(scratch.path());
}

TEST(Recorded, StarvedProxyOfARealRunIsNamed) {
  std::optional<Finding> worst;
  const Row facts = verdict_facts(fixture("check-threads-starved-proxy"), worst);
  EXPECT_EQ(field(facts, "why_cause"), "starved_proxy");
  EXPECT_EQ(field(facts, "why_rank"), "3");
}

TEST(Recorded, RangeOverAllOfARealRunHoldsAllItsSocketCalls) {
  Trace trace = fixture("ddp-sockets");
  EXPECT_EQ(timeline_facts(trace, "all"), (Row{{"range", "all"}}));
  trace.names.emplace_back("all");
  for (Rank& rank : trace.ranks) {
    rank.activities.push_back({.start = -1h,
                               .end = 1h,
                               .name = static_cast<std::uint32_t>(trace.names.size() - 1),
                               .kind = Activity::range});
  }
  const Row counts = socket_facts(trace);
  ASSERT_GT(number(counts, "send_bytes"), 1e6);
  const std::string calls = timeline_facts(trace, "all").at("top_calls") + ";";
  EXPECT_THAT(calls, testing::HasSubstr("send:" + counts.at("send_calls") + ";"));
  EXPECT_THAT(calls, testing::HasSubstr("recv:" + counts.at("recv_calls") + ";"));
}

TEST(Recorded, OnlyWorkInTheRangeCountsAndOnceForRanksThatShareAGpu) {
  Trace trace{.names = {"", "loop", "ncclDevKernel_AllReduce", "gemm"}};
  const std::vector<GpuActivity> activities{{.start = 1ms, .end = 2ms, .name = 2},
                                            {.start = 10ms, .end = 20ms, .name = 1, .kind = Activity::range},
                                            {.start = 11ms, .end = 30ms, .name = 1, .kind = Activity::range},
                                            {.start = 12ms, .end = 13ms, .name = 2},
                                            {.start = 14ms, .end = 15ms, .name = 3},
                                            {.start = 16ms, .end = 17ms, .kind = Activity::copy},
                                            {.start = 31ms, .end = 32ms, .kind = Activity::copy}};
  const std::vector<SocketUse> uses{
      {.first = 12ms, .last = 13ms, .busy = 1ms, .calls = 50, .call = SocketCall::send},
      {.first = 20ms, .last = 40ms, .busy = 20ms, .calls = 8, .call = SocketCall::poll},
      {.first = 35ms, .last = 40ms, .busy = 5ms, .calls = 9, .call = SocketCall::recv}};
  for (int rank = 0; rank < 2; ++rank)
    trace.ranks.push_back({.rank = rank, .pid = 7, .socket_uses = uses, .activities = activities});
  EXPECT_EQ(timeline_facts(trace, "loop"), (Row{{"range", "loop"},
                                                {"range_us", "20000"},
                                                {"gpu_ops", "3"},
                                                {"nccl_kernels", "1"},
                                                {"top_calls", "poll:8;send:100"}}));
}

}  // namespace
}  // namespace collsight::lab
