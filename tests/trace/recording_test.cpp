#include "trace/recording.hpp"
#include "trace/live_recording.hpp"

#include <gmock/gmock.h>

#include <fstream>
#include <random>

#include "analysis/diagnose/diagnosis.hpp"
#include "base/error.hpp"
#include "output/text/notes.hpp"
#include "support/shell.hpp"
#include "support/synthetic.hpp"
#include "trace/segment_reader.hpp"

namespace collsight::test {
namespace {

using namespace std::chrono_literals;
using format::WriterState;
using testing::Contains;
using testing::HasSubstr;

std::vector<std::string> warnings_of(const Trace& trace) {
  std::vector<std::string> texts;
  std::ranges::transform(trace.warnings, std::back_inserter(texts),
                         [](const Note& note) { return note_text(note); });
  return texts;
}

class Recording : public testing::Test {
 protected:
  [[nodiscard]] Trace read(const std::string& run = {}) const { return read_recording(scratch.path(), run); }
  [[nodiscard]] std::size_t collectives(const std::string& run = {}) const {
    return read(run).communicators.at(0).members.at(0).collectives.size();
  }

  [[nodiscard]] std::string refusal(const std::string& run = {}) const {
    try {
      return "read " + std::to_string(read(run).ranks.size());
    } catch (const Error& error) {
      return error.what();
    }
  }

  void overwrite(const std::filesystem::path& file, std::size_t at, const std::string& bytes) const {
    std::fstream(file, std::ios::in | std::ios::out | std::ios::binary).seekp(static_cast<std::streamoff>(at))
        << bytes;
  }

  Scratch scratch;
};

TEST_F(Recording, RerunsIntoOneFolderAreNeverMergedEvenWithTheSameCommunicatorId) {
  write_synthetic(scratch.path(), {.iterations = 10});
  write_synthetic(scratch.path(), {.iterations = 20, .began = 60s});
  EXPECT_EQ(collectives(), 20);
  EXPECT_EQ(collectives("2"), 10);
  EXPECT_THAT(warnings_of(read()), Contains(HasSubstr("several runs")));
  EXPECT_THAT(refusal("3"), HasSubstr("only 2 runs"));
}

TEST_F(Recording, ARunIsChosenByItsJobIdAndItsNewestAttempt) {
  write_synthetic(scratch / "a", {.iterations = 10, .process = {{"job", "4711"}}});
  write_synthetic(scratch / "b",
                  {.iterations = 15, .began = 30s, .process = {{"job", "4711"}, {"attempt", "1"}}});
  write_synthetic(scratch / "c", {.iterations = 20, .began = 60s, .process = {{"job", "4712"}}});
  EXPECT_EQ(collectives("4711"), 15);
  EXPECT_THAT(refusal("other"), HasSubstr("no job \"other\""));
}

/// One start of an elastic job on two hosts, whose agents have counted these restarts. -1 is not recorded.
void write_elastic(const Scratch& scratch, std::array<int, 2> restarts, Nanos began, std::uint64_t comm_id) {
  for (int rank = 0; rank < 4; ++rank) {
    if (restarts.at(rank / 2) < 0) continue;
    SegmentBuilder builder(scratch.path(), rank, 4,
                           {{"job", "elastic"},
                            {"host", "node-" + std::to_string(rank / 2)},
                            {"attempt", std::to_string(restarts.at(rank / 2))}},
                           {}, began);
    if (comm_id != 0) builder.communicator(comm_id, rank, 4);
    builder.finish(1s, WriterState::open);
  }
}

TEST_F(Recording, HostsWhoseAgentsCountedOtherRestartsAreOneRun) {
  write_elastic(scratch, {0, 0}, 0s, 0xa);
  write_elastic(scratch, {0, 1}, 5s, 0xb);
  write_elastic(scratch, {1, 2}, 10s, 0xc);
  for (const auto& [run, id] : {std::pair("1", 0xc), std::pair("2", 0xb), std::pair("3", 0xa)}) {
    const Trace trace = read(run);
    EXPECT_EQ(trace.ranks.size(), 4);
    EXPECT_EQ(trace.communicators.at(0).id, id);
  }
  EXPECT_THAT(refusal("4"), HasSubstr("only 3 runs"));
  EXPECT_EQ(LiveRecording(scratch.path(), 60s).look().value().ranks.size(), 4);
}

TEST_F(Recording, RestartsStayApartWhereOtherRanksOfEachWereRecorded) {
  write_elastic(scratch, {0, -1}, 0s, 0xa);
  write_elastic(scratch, {-1, 1}, 5s, 0xb);
  write_elastic(scratch, {2, 3}, 10s, 0);
  EXPECT_EQ(refusal("1"), "read 4");
  EXPECT_TRUE(read("1").communicators.empty());
  EXPECT_EQ(refusal("2"), "read 2");
  EXPECT_EQ(refusal("3"), "read 2");
}

TEST_F(Recording, WithoutALauncherRanksComeFromTheLargestCommunicator) {
  for (int rank = 0; rank < 4; ++rank) {
    SegmentBuilder builder(scratch.path(), rank, 4, {{"rank", ""}, {"ranks", ""}});
    builder.communicator(0xb + rank / 2, rank % 2, 2);
    builder.communicator(0xa, 3 - rank, 4);
    builder.finish(1s, WriterState::closed);
  }
  const Trace trace = read();
  EXPECT_EQ(trace.world, 4);
  EXPECT_EQ(trace.ranks.at(0).pid, 1003);
  EXPECT_EQ(trace.communicators.at(1).members.at(1).rank, 2);
}

TEST_F(Recording, WorkersThatInheritedOneLaunchersRankAreToldApart) {
  write_synthetic(scratch.path(), {.iterations = 10, .process = {{"rank", "0"}, {"ranks", "1"}}});
  EXPECT_EQ(read().ranks.size(), 4);
}

TEST_F(Recording, FilesCopiedTwiceCountOnce) {
  write_synthetic(scratch / "one", {.iterations = 10});
  std::filesystem::copy(scratch / "one", scratch / "two");
  EXPECT_EQ(collectives(), 10);
  EXPECT_TRUE(read().warnings.empty());
}

TEST_F(Recording, AHostsOffsetAndDriftAreMeasuredFromTheCollectives) {
  write_synthetic(scratch.path(), {.iterations = 400, .compute = 200ms, .clocks = {{1, {3s, 50}}}});
  const Trace trace = read();
  const HostClock& clock = trace.clocks.at(1);
  EXPECT_NEAR(to_us(clock.offset), 3e6, 30);
  EXPECT_NEAR(clock.drift_ppm, 50, 1);
  const std::vector<Member>& members = trace.communicators.at(0).members;
  EXPECT_LT(abs(members[0].collectives.back().end - members[3].collectives.back().end), 50us);
  EXPECT_LT(clock.error.value_or(1s), 500us);
}

TEST_F(Recording, AKernelIsTimedByTheGpuHoweverLateTheProxyNoticedIt) {
  SegmentBuilder builder(scratch.path(), 0, 2);
  const std::uint32_t op = builder.enqueue(1ms, all_reduce(builder.communicator(0xa, 0, 2)));
  builder.start(2ms, op, 0, 7ms);
  builder.start(3ms, op, 1, 6ms);
  builder.end(11ms, op, 1, 3ms);
  builder.end(15ms, op, 0);
  builder.finish(1s, WriterState::closed);
  const Op read_back = read().communicators.at(0).members.at(0).collectives.at(0);
  EXPECT_EQ(read_back.start, 2ms);
  EXPECT_EQ(read_back.end, 15ms);
}

TEST_F(Recording, ATransferMadeByAnotherProcessGoesToItsOwnerAndEndsItsOp) {
  SegmentBuilder owner(scratch.path(), 0, 2);
  SegmentBuilder neighbour(scratch.path(), 1, 2);
  const std::uint32_t op = owner.enqueue(1ms, all_reduce(owner.communicator(0xa, 0, 2)));
  owner.start(2ms, op);
  owner.end(3ms, op);
  neighbour.communicator(0xa, 1, 2);
  neighbour.add(2ms, format::TransferRecord{77, op, 1000, 1, 1, 0, 1});
  neighbour.add(5ms, format::TransferEnd{77});
  owner.finish(1s, WriterState::closed);
  neighbour.finish(1s, WriterState::closed);
  const Member member = read().communicators.at(0).members.at(0);
  EXPECT_EQ(member.transfers.size(), 1);
  EXPECT_EQ(member.collectives.at(0).end, 5ms);
  EXPECT_EQ(member.kernel_end(member.collectives.at(0)), 3ms);
}

TEST_F(Recording, SendsAndReceivesWithEveryRankAreAnAllToAll) {
  SegmentBuilder builder(scratch.path(), 0, 3);
  builder.communicator(0xa, 0, 3);
  builder.enqueue(1ms, message(1, format::kSendCode, 1));
  for (int at = 0; at < 12; ++at)
    builder.enqueue(2ms + at * 1ms,
                    message(1, at % 2 == 0 ? format::kSendCode : format::kRecvCode, (1 + at / 2) % 3, 100));
  builder.finish(1s, WriterState::closed);
  const Communicator comm = read().communicators.at(0);
  ASSERT_EQ(comm.members.at(0).collectives.size(), 2);
  EXPECT_EQ(comm.members[0].collectives[1].function, Collective::all_to_all);
  EXPECT_EQ(size_of(comm.members[0].collectives[1], comm), 1200);
}

TEST_F(Recording, RecordsOfALaterReleaseAreSkipped) {
  struct Novel {
    enum : std::uint8_t { kType = 200 };
    std::array<std::uint64_t, 5> words;
  };
  SegmentBuilder builder(scratch.path(), 0, 2);
  builder.add(1ms, Novel{});
  builder.fact(1ms, {{"kind", "novel"}});
  builder.enqueue(2ms, all_reduce(builder.communicator(0xa, 0, 2)));
  builder.finish(1s, WriterState::closed);
  EXPECT_EQ(collectives(), 1);
  EXPECT_TRUE(read().warnings.empty());
}

TEST_F(Recording, WhatCannotBeReadIsNamedWithItsCause) {
  EXPECT_THAT(refusal(), HasSubstr("no recording here"));
  scratch.write("a.collsight", "some text that is no segment");
  EXPECT_THAT(refusal(), HasSubstr("a.collsight: not a segment"));
  write_synthetic(scratch.path(), {.iterations = 10});
  const std::vector<std::filesystem::path> files = find_segments(scratch.path());
  overwrite(files.at(1), offsetof(format::SegmentHeader, version), "\x09");
  overwrite(files.at(2), sizeof(format::SegmentHeader), "x");
  overwrite(files.at(3), 4200, "x");
  const Trace trace = read();
  EXPECT_THAT(warnings_of(trace), Contains(HasSubstr("version 9 is newer")));
  EXPECT_THAT(warnings_of(trace), Contains(HasSubstr("its header is damaged")));
  EXPECT_THAT(warnings_of(trace), Contains(HasSubstr("skipped 1 damaged block")));
}

TEST_F(Recording, AFileCutAnywhereAccusesNobody) {
  write_synthetic(scratch.path(), {.iterations = 600, .level = format::Level::steps});
  const std::filesystem::path file = find_segments(scratch.path()).at(2);
  constexpr std::size_t kQuarterBlock = format::kBlockBytes / 4;
  for (std::size_t size = std::filesystem::file_size(file) - kQuarterBlock; size > 0; size -= kQuarterBlock) {
    std::filesystem::resize_file(file, size);
    const Diagnosis diagnosis = diagnose(read());
    ASSERT_TRUE(diagnosis.findings.empty()) << size << ": " << name(diagnosis.findings[0].cause);
  }
}

TEST_F(Recording, DamageThatNoChecksumCoversIsSurvived) {
  write_synthetic(scratch.path(),
                  {.group = 2, .iterations = 12, .level = format::Level::steps, .gpu_kernels = true});
  std::mt19937 random(5);
  std::size_t read_whole = 0;
  for (int round = 0; round < 300; ++round) {
    const std::vector<std::filesystem::path> files = find_segments(scratch.path());
    const std::filesystem::path& file = files[random() % files.size()];
    const std::string whole = scratch.read(file);
    for (std::size_t block = 4096; block < whole.size(); block += format::kBlockBytes) {
      overwrite(file, block + offsetof(format::BlockHeader, seal), std::string(8, '\0'));
      for (int hit = 0; hit < 6; ++hit)
        overwrite(file, block + random() % 2000, std::string(1, static_cast<char>(random())));
    }
    read_whole += diagnose(read()).ranks >= 4 ? 1 : 0;
    overwrite(file, 0, whole);
  }
  EXPECT_EQ(read_whole, 300);
}

}  // namespace
}  // namespace collsight::test
