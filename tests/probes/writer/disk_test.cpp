// What a writer takes of the disk: when it is killed, when the disk fills, and when it follows other writers.
#include <gmock/gmock.h>

#include "support/records.hpp"
#include "support/shell.hpp"
#include "trace/segment_reader.hpp"

namespace collsight::test {
namespace {

constexpr std::uintmax_t kMiB = 1U << 20U;
constexpr std::uintmax_t kRecordBytes = sizeof(format::Word) + sizeof(format::ChannelStart);

class WritersDisk : public testing::Test {
 protected:
  /// `job` is the stand-in. Its step `shell:./await CONDITION` waits for the writer's threads.
  Outcome run(const std::string& script, const std::string& shell = "bash") {
    scratch.write("await",
                  "#!/bin/bash\nuntil eval \"$*\"; do ((SECONDS < 60)) || exit 1; sleep 0.01; done\n");
    scratch.write("script",
                  "chmod +x await; mkdir -p local; export COLLSIGHT_DIR=rec\n"
                  "job() { \"$BUILD/tests/write_records\" \"$@\"; }\n" +
                      script);
    return scratch.run(shell + " script");
  }

  std::uintmax_t bytes_in(const std::string& folder) {
    std::uintmax_t bytes = 0;
    for (const auto& path : find_segments(scratch / folder)) bytes += std::filesystem::file_size(path);
    return bytes;
  }

  /// The job numbers its records from 0.
  struct Numbers {
    std::size_t count = 0;
    std::uint64_t least = UINT64_MAX;
    std::uint64_t most = 0;
  };

  /// No segment may be damaged or cut short.
  Numbers numbers_in(const std::string& folder) {
    Numbers numbers;
    for (const auto& path : find_segments(scratch / folder)) {
      SegmentReader reader(path);
      reader.read_new([&numbers](auto records) {
        for (const auto& record : records) {
          if (record.type != format::ChannelStart::kType) continue;
          const std::uint64_t number = record.payload[0] >> 32U;
          numbers = {numbers.count + 1, std::min(numbers.least, number), std::max(numbers.most, number)};
        }
      });
      EXPECT_FALSE(reader.cut_short()) << path;
      EXPECT_EQ(reader.damaged_blocks(), 0) << path;
    }
    return numbers;
  }

  /// Of `written` records, `rec` has the newest without a gap: at least `least`, but not all.
  void expect_newest(std::uint32_t written, std::size_t least) {
    const Numbers numbers = numbers_in("rec");
    ASSERT_GE(numbers.count, least);
    EXPECT_LT(numbers.count, written);
    EXPECT_EQ(numbers.most, written - 1);
    EXPECT_EQ(numbers.least, written - numbers.count);
  }

  Scratch scratch;
};

TEST_F(WritersDisk, AWriterKilledAtFullRateLeavesAtMost16MiBUnused) {
  ASSERT_EQ(run("job open surely:500000 sleep:20 kill").status, 137);
  EXPECT_EQ(numbers_in("rec").count, 500000);
  EXPECT_LE(bytes_in("rec"), 500000 * kRecordBytes + 16 * kMiB);
}

TEST_F(WritersDisk, TheNextWriterTrimsAKilledOneAndSparesALiveOne) {
  scratch.write("second", R"sh(cp -r rec before
    unshare -rpf true && apart="unshare -rpf"
    $apart "$BUILD/tests/write_records" open 'shell:./await "(( \$(cat rec/dead.* | wc -c) < 200000 ))"')sh");
  // The killed writer's file is the last in the folder, so the live one's has been looked at before it.
  const Outcome outcome = run(R"sh(COLLSIGHT_DIR=killed COLLSIGHT_JOB=dead job open write:3000 kill
    COLLSIGHT_JOB=alive job open write:10 sleep:100 'shell:cp killed/* rec && bash second' surely:100000)sh");
  ASSERT_EQ(outcome.status, 0) << outcome;
  EXPECT_GT(bytes_in("before"), 16 * kMiB);
  EXPECT_EQ(numbers_in("rec").count, 103010);
}

TEST_F(WritersDisk, TheNextWriterDeliversWhatAKilledOneStagedForAnyFolder) {
  const Outcome outcome = run(R"sh(export COLLSIGHT_STAGING_DIR=local
    job open write:3000 kill
    COLLSIGHT_DIR=other job open 'shell:./await "(( \$(ls local | wc -l) == 1 ))"' write:5)sh");
  ASSERT_EQ(outcome.status, 0) << outcome;
  EXPECT_EQ(numbers_in("rec").count, 3000);
  EXPECT_LT(bytes_in("rec"), 200000);
  EXPECT_EQ(numbers_in("other").count, 5);
  EXPECT_TRUE(std::filesystem::is_empty(scratch / "local"));
}

TEST_F(WritersDisk, WhatWasStagedForAMissingFolderIsTrimmedAndKeptForAWeek) {
  const Outcome outcome = run(R"sh(export COLLSIGHT_STAGING_DIR=local
    COLLSIGHT_JOB=dead job open write:3000 kill; rm -r rec
    export COLLSIGHT_DIR=other
    job open 'shell:./await "(( \$(cat local/*/dead.* | wc -c) < 200000 ))"' && cp -r local kept &&
    touch -d '8 days ago' local/*/* && job open 'shell:./await "(( \$(ls local | wc -l) == 1 ))"')sh");
  ASSERT_EQ(outcome.status, 0) << outcome;
  EXPECT_EQ(numbers_in("kept").count, 3000);
  EXPECT_TRUE(std::filesystem::is_empty(scratch / "local"));
}

TEST_F(WritersDisk, RecordClearsUpWhenItsCommandEndsThoughAForkedChildLivesOn) {
  if (!std::filesystem::exists(built("bin/collsight"))) GTEST_SKIP() << "only the probes are built";
  const Outcome outcome = run(R"sh(killed=("$BUILD/tests/write_records" open orphan:2000 write:3000 kill)
    collsight record -o rec -- "${killed[@]}"
    COLLSIGHT_STAGING_DIR=local collsight record -o staged -- "${killed[@]}")sh");
  for (const char* folder : {"rec", "staged"}) {
    EXPECT_EQ(numbers_in(folder).count, 3000) << outcome;
    EXPECT_LT(bytes_in(folder), 200000);
  }
  EXPECT_TRUE(std::filesystem::is_empty(scratch / "local"));
}

TEST_F(WritersDisk, TheBoundHoldsOverWritersInTurn) {
  for (const std::string staging : {"", "local"}) {
    const Outcome outcome = run("rm -rf rec; COLLSIGHT_MAX_BYTES=1M COLLSIGHT_STAGING_DIR=" + staging +
                                " job $(yes open surely:5000 close | head -n 20)");
    ASSERT_EQ(outcome.status, 0) << outcome;
    EXPECT_LE(bytes_in("rec"), kMiB);
    expect_newest(100000, 15000);
  }
}

class WritersFullDisk : public WritersDisk {
 protected:
  void SetUp() override {
    if (scratch.run("mkdir small && unshare -rm mount -t tmpfs none small").status != 0) {
      GTEST_SKIP() << "cannot mount a small file system here";
    }
  }

  /// Records on a disk of `size`, and copies the result to `rec`.
  Outcome run_on(const std::string& size, const std::string& script) {
    Outcome outcome = run("mount -t tmpfs -o size=" + size + " none small; COLLSIGHT_DIR=small/rec\n" +
                              script + " && cp -r small/rec .",
                          "unshare -rm bash");
    EXPECT_EQ(outcome.status, 0) << outcome;
    EXPECT_LE(std::ranges::count(outcome.err, '\n'), 1) << outcome;
    return outcome;
  }
};

TEST_F(WritersFullDisk, KeepsTheNewestEventsAndLeavesTheJobItsShare) {
  const Outcome outcome =
      run_on("4m", "job open fact:10 surely:500000 'shell:head -c 60K /dev/zero >small/log'");
  EXPECT_THAT(outcome.err, testing::HasSubstr("No space left"));
  expect_newest(500000, 2 * kMiB / kRecordBytes);
  EXPECT_EQ(scratch.run("grep -q kind=test rec/*").status, 0);
}

TEST_F(WritersFullDisk, ALoneSegmentMakesWayAfterTheJobHasFilledTheDisk) {
  run_on("64m", "job open idle-child surely:100000 'shell:! cat /dev/zero >small/log 2>&-' surely:900000");
  expect_newest(1000000, 4 * kMiB / kRecordBytes);
}

TEST_F(WritersFullDisk, WritersInTurnGoOnAfterTheJobHasFilledTheDisk) {
  run_on("32m",
         "job open surely:40000 close 'shell:! cat /dev/zero >small/log 2>&-' "
         "$(yes open surely:5000 close | head -n 20)");
  expect_newest(140000, 15000);
}

TEST_F(WritersFullDisk, AFullDestinationOfStagingGetsTheNewestEvents) {
  run_on("4m",
         "COLLSIGHT_STAGING_DIR=local job open surely:300000 "
         "'shell:./await \"(( \\$(ls local/* | wc -l) > 1 ))\"' surely:300000");
  expect_newest(600000, kMiB / kRecordBytes);
  EXPECT_TRUE(std::filesystem::is_empty(scratch / "local"));
}

TEST_F(WritersFullDisk, WithNothingToDeleteItCountsWhatItDrops) {
  run_on("128k", "job open write:20000");
  const Written written = read_written(scratch / "rec").at(0);
  EXPECT_GT(written.status.dropped, 0);
  // The writer's own clock pair and facts can lose the race for the last block, and then count too.
  const std::uint64_t counted = written.all<format::ChannelStart>().size() + written.status.dropped;
  EXPECT_GE(counted, 20000);
  EXPECT_LE(counted, 20003);
}

}  // namespace
}  // namespace collsight::test
