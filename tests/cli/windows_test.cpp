// why, report, export and digest on recordings that are too long to read at once.
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "support/shell.hpp"
#include "support/synthetic.hpp"

namespace collsight::test {
namespace {

using namespace std::chrono_literals;
using testing::DoubleNear;
using testing::HasSubstr;

constexpr int kLongJobIterations = 40000;

class LongJob : public testing::Test {
 protected:
  void write(SyntheticJob job) {
    job.ranks = 8;
    job.ranks_per_host = 4;
    job.iterations = kLongJobIterations;
    write_synthetic(scratch / "run", job);
  }
  [[nodiscard]] nlohmann::json why(const std::string& arguments = "run") const {
    return nlohmann::json::parse(scratch.run("collsight why --json " + arguments).out);
  }

  Scratch scratch;
};

TEST_F(LongJob, LateRankIsOneFindingAndEveryCallCountsOnce) {
  write({.clocks = {{1, {3h, 40}}}, .faults = {{.rank = 5, .delay = 3ms, .from = 17000}}});
  const nlohmann::json verdict = why();
  ASSERT_EQ(verdict["findings"].size(), 1U) << verdict["findings"];
  const nlohmann::json& late = verdict["findings"][0];
  EXPECT_EQ(late["rank"], 5);
  EXPECT_THAT(late["lost_us"].get<double>(), DoubleNear(to_us(23000 * 3ms), to_us(3s)));
  EXPECT_THAT(late["details"]["iteration"].get<double>(), DoubleNear(17000, 3));
  EXPECT_EQ(late["details"]["seen"]["of"], 3);
  EXPECT_EQ(verdict["ops"], kLongJobIterations);
  EXPECT_EQ(verdict["iterations"]["count"], kLongJobIterations);
  EXPECT_THAT(verdict["iterations"]["changes"][0]["at"].get<double>(), DoubleNear(17000, 3));
  ASSERT_EQ(verdict["spans"].size(), 1U);
  EXPECT_EQ(verdict["spans"][0]["detail"], "calls");

  EXPECT_EQ(why("run --until 60")["verdict"], "healthy");
  EXPECT_THAT(scratch.run("collsight report run -o -").out, HasSubstr("Rank 5 (node-1) is late"));
}

TEST_F(LongJob, RankThatIsLateAtTheEndIsNotChargedWithAnEarlierSlowdown) {
  SyntheticJob job{.faults = {{.rank = 5, .delay = 2ms, .from = 36000}}};
  for (int rank = 0; rank < 8; ++rank) job.faults.push_back({.rank = rank, .delay = 3ms, .from = 8000});
  write(job);
  const nlohmann::json found = why()["findings"];
  ASSERT_EQ(found.size(), 2U) << found;
  EXPECT_EQ(found[0]["cause"], "slowdown");
  EXPECT_THAT(found[0]["lost_us"].get<double>(), DoubleNear(to_us(32000 * 3ms), to_us(10s)));
  EXPECT_THAT(found[1]["lost_us"].get<double>(), DoubleNear(to_us(4000 * 2ms), to_us(1s)));
}

TEST_F(LongJob, ExportHasEveryCallOnceWithItsTimes) {
  write({.clocks = {{1, {1s, -40}}}});
  const Outcome rows = scratch.run(R"sh(
    collsight export run | awk -F, 'NR > 1 { rows++; if (!seen[$1 " " $4]++ && $7 != "") whole++ } END { print rows, whole }'
    collsight export run --data iterations | awk -F, 'NR > 1 && $1 == NR - 2 { rows++ } END { print rows }'
    collsight export run --data ranks | wc -l
    collsight export run --since 100 --until 101 | awk -F, 'NR > 1 && ($8 < 99.99e6 || $8 > 101.01e6)' | wc -l)sh");
  EXPECT_EQ(rows.out, "320000 320000\n40000\n9\n0\n") << rows;
}

TEST_F(LongJob, HangAtTheEndIsFoundAndOpenCallsAtOtherEdgesAreNone) {
  constexpr int kCalls = 100000;
  for (const int rank : {0, 1}) {
    SegmentBuilder segment(scratch / "run", rank, 2);
    const std::uint32_t comm = segment.communicator(1, rank, 2, 1);
    for (int call = 0; call < kCalls - rank; ++call) {
      const std::uint32_t op = segment.enqueue(1s + call * 1ms, all_reduce(comm));
      segment.start(1s + call * 1ms + 20us, op);
      if (call + 1 < kCalls) segment.end(1s + call * 1ms + 900us, op);
    }
    segment.finish(10min, format::WriterState::open);
  }
  const nlohmann::json found = why()["findings"];
  ASSERT_EQ(found.size(), 1U) << found;
  EXPECT_EQ(found[0]["cause"], "hang");
  EXPECT_EQ(found[0]["rank"], 1);
  EXPECT_EQ(why("run --until 50")["verdict"], "healthy");
  EXPECT_EQ(why("run --since 4min --until 5min")["findings"].at(0)["cause"], "hang");
}

TEST_F(LongJob, WindowsGrowToHoldIterationsOfManyCalls) {
  constexpr int kCallsInIteration = 13000;
  for (int rank = 0; rank < 2; ++rank) {
    SegmentBuilder segment(scratch / "run", rank, 2);
    const std::uint32_t comm = segment.communicator(1, rank, 2, 1);
    for (int call = 0; call < 10 * kCallsInIteration; ++call) {
      format::OpRecord record = all_reduce(comm);
      // Layers gather their weights, and the gradients are reduced once.
      if (call % kCallsInIteration < kCallsInIteration - 1) record.function = 2 + call % 2;
      const std::uint32_t op = segment.enqueue(1s + call * 1ms, record);
      segment.start(1s + call * 1ms + 20us, op);
      segment.end(1s + call * 1ms + 200us, op);
    }
    segment.finish(132s, format::WriterState::exited);
  }
  EXPECT_EQ(why()["iterations"]["count"], 10);
}

/// Rank 1 is late for a while, and makes one wrong call, both long before the end.
void write_job_with_a_past(const std::filesystem::path& folder) {
  for (const int rank : {0, 1, 2}) {
    SegmentBuilder segment(folder / std::to_string(rank), rank, 3,
                           {{"host", "node-" + std::to_string(rank)}});
    const std::uint32_t comm = segment.communicator(1, rank, 3);
    Nanos now = 1s;
    for (int call = 0; call < 180000; ++call) {
      const Nanos late = call >= 40000 && call < 60000 ? 1ms : 0ms;
      const Nanos arrival = now + 500us + (rank == 1 ? late : 0ms);
      const std::uint32_t op =
          segment.enqueue(arrival - 20us, all_reduce(comm, rank == 1 && call == 100000 ? 512 : 1024));
      segment.start(arrival, op);
      segment.end(now += 1ms + late, op);
    }
    segment.finish(now, format::WriterState::exited);
  }
}

TEST_F(LongJob, DigestsGiveTheVerdictOfTheWholeRecording) {
  write_job_with_a_past(scratch / "run");
  const Outcome digested = scratch.run(
      "for host in 0 1 2 2; do collsight digest run/$host -o digest || exit; done; du -sk run digest");
  ASSERT_EQ(digested.status, 0) << digested;
  const nlohmann::json whole = why()["findings"];
  const nlohmann::json verdict = why("digest");
  ASSERT_EQ(whole.size(), 2U) << whole;
  ASSERT_EQ(verdict["findings"].size(), 2U) << verdict["findings"];
  for (const std::size_t at : {0U, 1U}) {
    EXPECT_EQ(verdict["findings"][at]["cause"], whole[at]["cause"]);
    EXPECT_EQ(verdict["findings"][at]["rank"], 1);
  }
  EXPECT_THAT(verdict["findings"][1]["lost_us"].get<double>(), DoubleNear(to_us(20s), to_us(1s)));
  EXPECT_THAT(whole[1]["lost_us"].get<double>(), DoubleNear(to_us(20s), to_us(1s)));
  std::string details;
  for (const nlohmann::json& span : verdict["spans"]) details += span["detail"].get<std::string>() + ' ';
  EXPECT_EQ(details, "summary calls summary calls ");
  EXPECT_THAT(verdict["findings"][1]["details"]["iteration"].get<double>(), DoubleNear(40000, 400));
  EXPECT_EQ(scratch.run("mkdir bare; cp digest/*.collsight bare").status, 0);
  EXPECT_EQ(why("bare --since 80")["verdict"], "undecided");
  EXPECT_THAT(scratch.run("collsight export digest -o calls.csv").err, HasSubstr("no longer kept"));
  EXPECT_THAT(scratch.run("collsight digest run -o run/0/digest").err, HasSubstr("overlaps the recording"));
}

TEST_F(LongJob, WritersWhoseFilesAreAllGoneAreTimeNotSeen) {
  write_synthetic(scratch / "run",
                  {.began = 1h, .process = {{"earlier_writers", "7"}, {"first_writer_ns", "1000000000000"}}});
  const nlohmann::json verdict = why();
  EXPECT_EQ(verdict["verdict"], "undecided");
  EXPECT_THAT(verdict["spans"][0]["until_us"].get<double>(), DoubleNear(to_us(1h), to_us(1s)));
}

#if !defined(__SANITIZE_ADDRESS__) && !defined(__clang__)
TEST_F(LongJob, RunningOutOfMemoryIsAClearMessage) {
  write_synthetic(scratch / "run", {.ranks = 32, .iterations = 15000});
  const Outcome starved = scratch.run("ulimit -d 30000; collsight why run");
  EXPECT_EQ(starved.status, 2);
  EXPECT_THAT(starved.err, HasSubstr("ran out of memory"));
}
#endif

}  // namespace
}  // namespace collsight::test
