// The real CUPTI, where there is a GPU and PyTorch.
#include <csignal>

#include "traced.hpp"

namespace collsight::test {
namespace {

class OnGpu : public Traced {
 protected:
  void SetUp() override {
    const char* check =
        "nvidia-smi -L && python3 -c 'import importlib.util as u; assert u.find_spec(\"torch\")'";
    if (scratch.run(check).status != 0) GTEST_SKIP() << "no GPU or no PyTorch";
  }

  void python(const std::string& work, const std::string& variables = {}, int status = 0) {
    run(variables + " python3 $SOURCE/tests/probes/cupti/gpu_job.py " + work, status);
  }

  void injected(const std::string& work, const std::string& variables = {}, int status = 0) {
    python(work,
           "COLLSIGHT_DIR=out COLLSIGHT_GPU_LAUNCH_TIMES=1 "
           "{CUDA,NVTX}_INJECTION64_PATH=$BUILD/lib/libcollsight-cupti.so " +
               variables,
           status);
  }

  static void expect_within(const Named& kernel, const Named& range) {
    constexpr std::int64_t kClockErrorNs = 50'000;
    EXPECT_GT(kernel.launched_ns, range.start_ns - kClockErrorNs);
    EXPECT_GT(kernel.start_ns, kernel.launched_ns - kClockErrorNs);
    EXPECT_LT(kernel.end_ns, range.end_ns + kClockErrorNs);
  }

  void expect_shared_with_profiler(const std::string& variables) {
    injected("profiler_later", variables);
    EXPECT_EQ(outcome.out, "profiler saw 10\nprofiler saw 20\n") << outcome;
    const auto kernels = activities(Activity::kernel, "_add");
    const auto ranges = activities(Activity::range, "after");
    ASSERT_EQ(kernels.size(), 201U) << outcome;
    ASSERT_EQ(ranges.size(), 2U);
    for (const std::size_t at : {1, 100, 101, 200}) expect_within(kernels[at], ranges[at / 101]);
  }
};

TEST_F(OnGpu, OverlapCopiesMemsetsGraphsAndRangesAreAllSeen) {
  injected("mixture");
  const auto spins = activities(Activity::kernel, "spin_kernel");
  ASSERT_EQ(spins.size(), 3U) << outcome;
  EXPECT_NE(spins[1].stream, spins[2].stream);
  EXPECT_LT(spins[2].start_ns, (spins[1].start_ns + spins[1].end_ns) / 2);
  expect_within(spins[1], activities(Activity::range, "overlap").at(0));
  expect_within(spins[2], activities(Activity::range, "overlap").at(0));
  EXPECT_EQ(activities(Activity::copy).at(0).bytes, 12345U);
  EXPECT_EQ(activities(Activity::memset).at(0).bytes, 4321U);
  EXPECT_EQ(activities(Activity::kernel, "_add").size(), 100U);
  EXPECT_EQ(written.facts_of("gpu").at(0).at("gpu"), outcome.out);
  EXPECT_EQ(written.status.dropped, 0U);
}

TEST_F(OnGpu, NoneIsLostInAMillion) {
  injected("million");
  EXPECT_EQ(written.all<format::GpuActivityRecord>().size(), 1'000'000U);
  EXPECT_EQ(written.status.dropped, 0U);
}

TEST_F(OnGpu, AGpuThatIsNeverIdleIsNotTakenForHung) {
  injected("never_idle", "COLLSIGHT_GPU_STALL_SECONDS=2");
  EXPECT_EQ(activities(Activity::kernel, "spin_kernel").size(), 40U);
}

TEST_F(OnGpu, KernelsBeforeAHungOneSurviveAKill) {
  injected("hang", "COLLSIGHT_GPU_STALL_SECONDS=1", 128 + SIGKILL);
  EXPECT_EQ(activities(Activity::kernel).size(), 8U);
}

TEST_F(OnGpu, TheLogIsEnabledTwiceThroughCtypes) {
  python("log_twice");
  EXPECT_EQ(outcome.out, "0000") << outcome;
  ASSERT_EQ(lines().size(), 420U);
  EXPECT_GT(std::stoll(lines().back()), began.realtime_ns);
}

TEST_F(OnGpu, AnEarlierProfilerKeepsCupti) {
  python("profiler_first");
  EXPECT_EQ(outcome.out, "profiler saw 10\nenable 1\nprofiler saw 20\n") << outcome;
  EXPECT_NE(outcome.err.find("holds CUPTI"), std::string::npos);
}

TEST_F(OnGpu, AProfilerThatInitialisesCudaWorks) {
  injected("profiler_first");
  EXPECT_TRUE(outcome.out.starts_with("profiler saw 10\n") && outcome.out.ends_with("profiler saw 20\n"))
      << outcome;
}

TEST_F(OnGpu, ALaterProfilerWorksAndTheProbeResumes) { expect_shared_with_profiler(""); }

TEST_F(OnGpu, SoItDoesWhenTheProfilerTearsCuptiDown) { expect_shared_with_profiler("TEARDOWN_CUPTI=1"); }

}  // namespace
}  // namespace collsight::test
