#include <gmock/gmock.h>

#include <fstream>
#include <map>
#include <random>
#include <set>

#include "support/records.hpp"
#include "support/shell.hpp"
#include "trace/segment_reader.hpp"

namespace collsight::test {
namespace {

using format::ChannelStart;
using format::WriterState;
using testing::HasSubstr;

class Writer : public testing::Test {
 protected:
  Outcome job(const std::string& steps, const std::string& before = "") {
    return scratch.run("export COLLSIGHT_DIR=rec\n" + before + " \"$BUILD/tests/write_records\" " + steps);
  }

  Written only_writer() {
    std::vector<Written> writers = read_written(scratch / "rec");
    EXPECT_EQ(writers.size(), 1);
    return writers.empty() ? Written{} : std::move(writers.front());
  }

  std::uintmax_t bytes_on_disk() {
    std::uintmax_t bytes = 0;
    for (const auto& path : find_segments(scratch / "rec")) bytes += std::filesystem::file_size(path);
    return bytes;
  }

  Scratch scratch;
};

void expect_one_warning(const Outcome& outcome, const std::string& text) {
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(outcome.err, HasSubstr(text));
  EXPECT_EQ(std::count(outcome.err.begin(), outcome.err.end(), '\n'), 1) << outcome;
}

TEST_F(Writer, KeepsEveryRecordOfEveryThreadInOrderWithIdsOfTheirOwn) {
  ASSERT_EQ(job("open threads:6:40000 close").status, 0);
  const Written written = only_writer();
  std::map<std::uint32_t, std::uint32_t> next_of_thread;
  std::set<std::uint32_t> ids;
  for (const RawRecord& record : written.records) {
    if (record.type != ChannelStart::kType) continue;
    ids.insert(static_cast<std::uint32_t>(record.payload[0]));
    ASSERT_EQ(record.payload[0] >> 32U, next_of_thread[record.thread]++);
  }
  EXPECT_EQ(ids.size(), 240000);
  EXPECT_EQ(next_of_thread.size(), 6);
  EXPECT_EQ(written.status.state, WriterState::closed);
  EXPECT_EQ(written.status.dropped, 0);
  EXPECT_LT(bytes_on_disk(), 240000 * 24 + 200000);
}

TEST_F(Writer, KeepsAllThatWasWrittenBeforeSigkill) {
  ASSERT_EQ(job("open fact:10 write:12345 kill").status, 137);
  const Written written = only_writer();
  EXPECT_EQ(written.all<ChannelStart>().size(), 12345);
  EXPECT_EQ(written.facts_of("test").size(), 1);
  EXPECT_EQ(written.status.state, WriterState::open);
}

TEST_F(Writer, EndsWithTheProcessWhileAThreadStillWrites) {
  ASSERT_EQ(job("open busy-thread sleep:50").status, 0);
  const Written written = only_writer();
  EXPECT_EQ(written.status.state, WriterState::exited);
  EXPECT_EQ(written.damaged_blocks, 0);
}

TEST_F(Writer, BriefThreadsShareABlockAndKeepTheirNames) {
  ASSERT_EQ(job("open brief-threads:300").status, 0);
  std::set<std::uint32_t> threads;
  for (const RawRecord& record : only_writer().records) {
    if (record.type == ChannelStart::kType) threads.insert(record.thread);
  }
  EXPECT_EQ(threads.size(), 300);
  EXPECT_LT(bytes_on_disk(), 100000);
}

TEST_F(Writer, EachOpeningIsAWriterAndNothingIsKeptBetweenThem) {
  ASSERT_EQ(job("open task write:5 close write:100 open write:7 close").status, 0);
  const std::vector<Written> writers = read_written(scratch / "rec");
  ASSERT_EQ(writers.size(), 2);
  EXPECT_EQ(writers[0].all<ChannelStart>().size(), 6);
  EXPECT_EQ(writers[1].all<ChannelStart>().size(), 7);
}

TEST_F(Writer, AForkedChildLeavesItsParentsRecordingAlone) {
#ifdef __SANITIZE_ADDRESS__
  GTEST_SKIP() << "AddressSanitizer may leave its allocator locked in a forked child";
#endif
  ASSERT_EQ(job("open write:10 fork write:10").status, 0);
  EXPECT_EQ(only_writer().all<ChannelStart>().size(), 20);
}

TEST_F(Writer, TheDiskBoundDeletesOldSegmentsAndTheRestStillHasItsFacts) {
  ASSERT_EQ(job("open fact:5000 slowly:400000", "COLLSIGHT_MAX_BYTES=2M").status, 0);
  const Written written = only_writer();
  EXPECT_LE(bytes_on_disk(), 2U << 20U);
  EXPECT_GT(written.status.deleted_segments, 0);
  EXPECT_GT(written.all<ChannelStart>().size(), 40000);
  ASSERT_EQ(written.facts_of("test").size(), 1);
  EXPECT_EQ(written.facts_of("test")[0].at("text"), std::string(5000, 'x'));
}

TEST_F(Writer, StoresNcclSettingsAndNoOtherVariable) {
  ASSERT_EQ(job("open", "NCCL_ALGO=Tree API_TOKEN=hunter2 SLURM_JOB_ID=../77 RANK=3 WORLD_SIZE=8").status, 0);
  const Written written = only_writer();
  EXPECT_EQ(written.process.at("NCCL_ALGO"), "Tree");
  EXPECT_EQ(written.process.at("job"), "../77");
  EXPECT_EQ(written.process.at("rank"), "3");
  EXPECT_EQ(scratch.run("grep -r hunter2 rec").status, 1);
}

TEST_F(Writer, StoresOneTextInPlaceOfEverySecret) {
  const std::array secrets{"NCCL_NET_TOKEN",  "NCCL_SECRET_1", "NCCL_db_password", "NCCL_APIKEY",
                           "NCCL_KEY2_VALUE", "NCCL_OAUTH",    "NCCL_CREDENTIALS", "NCCL_PKEY_PASS"};
  std::string variables = "NCCL_IB_PKEY=3 NCCL_NET_CREDITS=4 NCCL_BYPASS=5";
  for (const std::string name : secrets) variables += " " + name + "=hunter2";
  ASSERT_EQ(job("open", variables).status, 0);
  const format::Fields fields = only_writer().process;
  for (const char* name : secrets) EXPECT_EQ(fields.at(name), "(hidden)") << name;
  EXPECT_EQ(fields.at("NCCL_IB_PKEY") + fields.at("NCCL_NET_CREDITS") + fields.at("NCCL_BYPASS"), "345");
  EXPECT_EQ(scratch.run("grep -r hunter2 rec").status, 1);
}

TEST_F(Writer, AnUnwritableFolderGivesOneWarning) {
  scratch.write("rec", "a file in the way");
  expect_one_warning(job("open write:10 close open write:10"), "cannot record in");
}

TEST_F(Writer, ADeletedFolderGivesOneWarning) {
  expect_one_warning(job("open write:10 'shell:rm -r rec' sleep:600 write:1000000"), "was deleted");
}

TEST_F(Writer, ABadVariableGivesOneWarningAndARecording) {
  expect_one_warning(job("open write:10", "COLLSIGHT_MAX_BYTES=lots"), "COLLSIGHT_MAX_BYTES is \"lots\"");
  EXPECT_EQ(only_writer().all<ChannelStart>().size(), 10);
}

TEST_F(Writer, AFileSizeLimitRaisesNoSignal) {
  expect_one_warning(job("open write:10", "ulimit -f 2;"), "File too large");
  ASSERT_EQ(job("open slowly:50000", "ulimit -f 512;").status, 0);
  EXPECT_EQ(only_writer().all<ChannelStart>().size(), 50000);
}

TEST_F(Writer, AClosedStderrRaisesNoSignal) {
  scratch.write("rec", "a file in the way");
  EXPECT_EQ(job("sleep:200 open 2>&1 | true", "set -o pipefail;").status, 0);
}

TEST_F(Writer, AStagedRecordingIsCopiedWhileItGrowsAndLeavesNothingBehind) {
  std::filesystem::create_directory(scratch / "local");
  ASSERT_EQ(job("open write:3000 sleep:1800 'shell:cp -r rec early' slowly:100000",
                "COLLSIGHT_STAGING_DIR=local COLLSIGHT_MAX_BYTES=8M")
                .status,
            0);
  EXPECT_EQ(read_written(scratch / "early").at(0).all<ChannelStart>().size(), 3000);
  EXPECT_EQ(read_written(scratch / "early").at(0).status.state, format::WriterState::copied);
  EXPECT_FALSE(format::is_open(only_writer().status.state));
  EXPECT_EQ(only_writer().all<ChannelStart>().size(), 103000);
  EXPECT_TRUE(std::filesystem::is_empty(scratch / "local"));
}

TEST_F(Writer, ASegmentCutAtAnyByteReadsUpToTheCut) {
  ASSERT_EQ(job("open write:1000").status, 0);
  const std::filesystem::path segment = find_segments(scratch / "rec").at(0);
  const std::size_t header_bytes = SegmentReader(segment).header().header_bytes;
  std::size_t after = 1000;
  for (std::size_t size = std::filesystem::file_size(segment); size >= header_bytes; size -= 7) {
    std::filesystem::resize_file(segment, size);
    std::size_t kept = 0;
    SegmentReader reader(segment);
    reader.read_new([&kept](auto records) {
      for (const auto& record : records) kept += record.type == ChannelStart::kType ? 1 : 0;
    });
    ASSERT_THAT(after - kept, testing::AnyOf(0, 1)) << "at " << size;
    ASSERT_EQ(reader.damaged_blocks(), 0);
    after = kept;
  }
  EXPECT_EQ(after, 0);
}

TEST_F(Writer, AnyFlippedBitCostsOneBlockAndIsReported) {
  ASSERT_EQ(job("open write:6000").status, 0);
  const std::filesystem::path segment = find_segments(scratch / "rec").at(0);
  const std::string whole = scratch.read(segment);
  constexpr std::size_t kPerBlock = format::kBlockWords / 3;
  // Of the last four blocks, at least two are full of the job's records.
  std::size_t block = whole.size() - 4 * format::kBlockBytes;
  while (static_cast<std::uint8_t>(whole[block + sizeof(format::BlockHeader)]) != ChannelStart::kType) {
    block += format::kBlockBytes;
  }
  std::mt19937 random(7);
  for (int flip = 0; flip < 100; ++flip) {
    std::string damaged = whole;
    const std::size_t at = block + sizeof(format::BlockHeader) + random() % (kPerBlock * 24);
    damaged[at] = static_cast<char>(damaged[at] ^ (1U << (random() % 8)));
    std::ofstream(segment, std::ios::binary) << damaged;
    const Written written = only_writer();
    ASSERT_EQ(written.damaged_blocks, 1);
    ASSERT_EQ(written.all<ChannelStart>().size(), 6000 - kPerBlock);
  }
}

}  // namespace
}  // namespace collsight::test
