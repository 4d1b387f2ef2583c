#include <csignal>

#include "traced.hpp"

namespace collsight::test {
namespace {

using Recording = Traced;

TEST_F(Recording, KernelsCopiesAndMemsetsStandOnTheMonotonicClock) {
  job("cupti inject kernels=2 memory serialises");
  EXPECT_EQ(outcome.out + outcome.err, "0\n");
  const auto kernels = activities(Activity::kernel);
  ASSERT_EQ(kernels.size(), 2U);
  expect_during_test(kernels[0]);
  EXPECT_EQ(kernels[0].text, "_Z4gemmILi1,2EEvv");
  EXPECT_EQ(kernels[0].end_ns - kernels[0].start_ns, 1000);
  EXPECT_EQ(kernels[0].launched_ns, 0);
  EXPECT_EQ(kernels[0].stream, 7U);
  EXPECT_EQ(kernels[0].device, 1U);
  EXPECT_EQ(activities(Activity::copy).size(), 2U);
  EXPECT_EQ(activities(Activity::memset).at(0).bytes, 4096U);
  EXPECT_EQ(written.facts_of("name").size(), 1U);
  EXPECT_FALSE(std::filesystem::exists(scratch / "log"));
}

TEST_F(Recording, LaunchTimesComeOnRequest) {
  job("cupti inject kernels=1", "COLLSIGHT_DIR=out COLLSIGHT_GPU_LAUNCH_TIMES=1");
  const Named kernel = activities(Activity::kernel).at(0);
  EXPECT_EQ(kernel.start_ns - kernel.launched_ns, 5000);
}

TEST_F(Recording, BuffersAreReusedWithoutLoss) {
  job("cupti inject paced=200000");
  EXPECT_EQ(written.all<format::GpuActivityRecord>().size(), 200'000U);
  EXPECT_EQ(written.status.dropped, 0U);
}

TEST_F(Recording, AFullPoolDropsAndCounts) {
  job("cupti inject hoard=1 kernels=170000 hoard=0");
  EXPECT_GT(written.status.dropped, 10'000U);
  EXPECT_EQ(written.all<format::GpuActivityRecord>().size() + written.status.dropped, 170'000U);
}

TEST_F(Recording, AQuietJobIsFlushedBeforeItIsKilled) {
  job("cupti inject kernels=3 ms=1000 kill", "COLLSIGHT_DIR=out", 128 + SIGKILL);
  EXPECT_EQ(activities(Activity::kernel).size(), 3U);
}

TEST_F(Recording, KernelsBehindAHungOneComeOutAfterAStall) {
  job("cupti inject kernels=3 hung ms=2300 kill", "COLLSIGHT_DIR=out COLLSIGHT_GPU_STALL_SECONDS=1",
      128 + SIGKILL);
  EXPECT_EQ(activities(Activity::kernel).size(), 3U);
  EXPECT_EQ(written.status.dropped, 1U);
}

TEST_F(Recording, AForkedChildLeavesItsParentsTraceAlone) {
#ifdef __SANITIZE_ADDRESS__
  GTEST_SKIP() << "AddressSanitizer may leave its allocator locked in a forked child";
#endif
  job("cupti inject enable kernels=2 fork kernels=1");
  EXPECT_EQ(activities(Activity::kernel).size(), 3U);
  EXPECT_EQ(lines().size(), 6U);
}

TEST_F(Recording, RangesNestByDomainAndMayEndOnAnotherThread) {
  job("nvtx ranges");
  EXPECT_EQ(outcome.out, "01010-1");
  const auto ranges = activities(Activity::range);
  ASSERT_EQ(ranges.size(), 4U);
  const std::array<std::string, 4> names{"outer", "inner", "NCCL:AllReduce", "across"};
  for (std::size_t at = 0; at < names.size(); ++at) {
    EXPECT_EQ(ranges[at].text, names.at(at));
    EXPECT_EQ(std::to_string(ranges[at].stream), written.process.at("pid"));
    expect_during_test(ranges[at]);
  }
  EXPECT_LE(ranges[1].end_ns, ranges[0].end_ns);
  EXPECT_LE(ranges[0].end_ns, ranges[2].end_ns);
}

TEST_F(Recording, RangesKeepTheirNamesWhenTheTableOfNamesOverflows) {
  job("nvtx numbered=5000");
  EXPECT_EQ(activities(Activity::range, "step ").size(), 10'000U);
  EXPECT_EQ(activities(Activity::range, "step 4999").size(), 2U);
}

TEST_F(Recording, AnUnusableCuptiOrFolderGivesOneWarningAndTheJobGoesOn) {
  job("inject", "COLLSIGHT_DIR=out COLLSIGHT_CUPTI=missing.so");
  expect_one_warning("cannot load CUPTI");
  EXPECT_EQ(written.facts_of("warning").size(), 1U);
  job("cupti inject kernels=1", "COLLSIGHT_DIR=out STAND_IN_VERSION=140000");
  expect_one_warning("CUPTI version 140000 is not supported");
  job("cupti inject kernels=1", "COLLSIGHT_DIR=out STAND_IN_VERSION=14");
  expect_one_warning("CUPTI version 14 is not supported");
  job("cupti inject kernels=1", "COLLSIGHT_DIR=out STAND_IN_VERSION=17");
  expect_one_warning("sees no kernels on Hopper");
  job("cupti inject kernels=1", "COLLSIGHT_DIR=out STAND_IN_REFUSES=1");
  expect_one_warning("CUPTI_ERROR_OF_THE_STAND_IN");
  job("cupti inject nvtx kernels=1", "COLLSIGHT_DIR=/dev/null/out");
  expect_one_warning("cannot record");
}

TEST_F(Recording, OnlyTheEntryPointsAreExported) {
  run("nm -D --defined-only --just-symbols $BUILD/lib/libcollsight-cupti.so");
  EXPECT_EQ(outcome.out,
            "InitializeInjection\nInitializeInjectionNvtx2\ndisable_vtimeline\nenable_vtimeline\n");
}

}  // namespace
}  // namespace collsight::test
