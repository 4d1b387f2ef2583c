#include "trace/start_order.hpp"

#include <gmock/gmock.h>

#include <random>

#include "support/segment_builder.hpp"
#include "support/shell.hpp"
#include "trace/recording.hpp"

namespace collsight::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;

struct PlannedStart {
  Nanos began{};
  Nanos set_back{};
  std::array<std::string, 2> boots{"a", "b"};  ///< Of its two hosts. "" is a boot with no id.
  std::string job = "7";
  std::array<int, 2> restarts{};
  bool communicates = true;
};

/// The places in `starts` of the runs that are read, the newest first. 0 stands for one with no communicator.
std::vector<std::uint64_t> order_read(const std::vector<PlannedStart>& starts) {
  const Scratch scratch;
  std::uint64_t place = 0;
  for (const PlannedStart& start : starts) {
    ++place;
    for (int rank = 0; rank < 2; ++rank) {
      SegmentBuilder builder(scratch.path(), rank, 2,
                             {{"job", start.job},
                              {"clock", "node/" + start.boots.at(rank) + "/time"},
                              {"pid", std::to_string(place * 2 + rank)},
                              {"attempt", std::to_string(start.restarts.at(rank))}},
                             {.set_back = start.set_back}, start.began);
      if (start.communicates) builder.communicator(place, rank, 2);
      builder.finish(10s, format::WriterState::open);
    }
  }
  std::vector<std::uint64_t> order;
  for (std::size_t run = 1; run <= starts.size(); ++run) {
    const Trace trace = read_recording(scratch.path(), std::to_string(run));
    EXPECT_EQ(trace.ranks.size(), 2);
    order.push_back(trace.communicators.empty() ? 0 : trace.communicators.front().id);
  }
  return order;
}

TEST(StartOrder, ASharedBootOutranksTheWallClock) {
  for (const char* job : {"7", "8", ""}) {
    EXPECT_THAT(order_read({{}, {.began = 60s, .set_back = 1h, .boots = {"c", "b"}, .job = job}}),
                ElementsAre(2, 1));
  }
}

TEST(StartOrder, CountsOfRestartsOrderARequeueOnOtherHosts) {
  EXPECT_THAT(order_read({{}, {.began = 60s, .set_back = 1h, .boots = {"c", "d"}, .restarts = {1, 1}}}),
              ElementsAre(2, 1));
}

TEST(StartOrder, ALauncherThatCountsAfreshIsStillTheLater) {
  EXPECT_THAT(order_read({{.restarts = {1, 1}}, {.began = 60s}}), ElementsAre(2, 1));
  EXPECT_THAT(order_read({{}, {.began = 30s, .restarts = {1, 1}}, {.began = 60s, .boots = {"c", "d"}}}),
              ElementsAre(3, 2, 1));
}

TEST(StartOrder, AClockWithNoBootIdMayHaveBeenResetByAReboot) {
  EXPECT_THAT(order_read({{.began = 60s, .boots = {"", ""}}, {.set_back = -1h, .boots = {"", ""}}}),
              ElementsAre(2, 1));
}

TEST(StartOrder, ARestartThatDiedEarlyStaysApartThoughTheWallClockPutsItWithinTheRunBefore) {
  EXPECT_THAT(order_read({{}, {.began = 60s, .set_back = 57s, .restarts = {1, 2}, .communicates = false}}),
              ElementsAre(0, 1));
}

TEST(StartOrder, RunsChainedByBootsOrCountsKeepTheirOrderWhateverTheWallClockSays) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 300; ++trial) {
    const bool counted = trial % 2 == 0;
    std::vector<RunStart> starts;
    for (int run = 0, boot = 0; run < 2 + trial % 9; ++run) {
      RunStart start{"7", counted ? run : 0, Nanos{random() % 100}};
      if (!counted || random() % 2 == 0) start.by_boot[std::to_string(boot)] = Nanos{run};
      boot += static_cast<int>(random() % 2);
      start.by_boot[std::to_string(boot)] = Nanos{run};
      starts.push_back(start);
    }
    std::vector<std::size_t> places(starts.size());
    std::iota(places.rbegin(), places.rend(), 0);
    ASSERT_EQ(newest_first_order(starts), places) << trial;
  }
}

TEST(StartOrder, EvidenceThatGoesRoundInACircleLeavesItToTheWallClock) {
  const std::vector<RunStart> starts{{"7", 0, 2s, {{"a", 1s}, {"b", 2s}}},
                                     {"8", 0, 1s, {{"a", 2s}, {"b", 1s}}}};
  EXPECT_THAT(newest_first_order(starts), ElementsAre(0, 1));
}

}  // namespace
}  // namespace collsight::test
