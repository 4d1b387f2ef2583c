#include "traced.hpp"

namespace collsight::test {
namespace {

using Sharing = Traced;

TEST_F(Sharing, AnEarlierHolderKeepsCupti) {
  job("other_start inject enable kernels=2 other_stop other_collect");
  EXPECT_EQ(outcome.out, "enable 1\nother saw 2\n");
  expect_one_warning("holds CUPTI");
  EXPECT_TRUE(activities(Activity::kernel).empty());
}

TEST_F(Sharing, ALaterProfilerGetsAllItsKernelsAndThenTheProbeResumes) {
  const std::string visit = "other_start kernels=20 other_stop ms=600 other_collect await ";
  job("other inject kernels=1 " + visit + "kernels=300 " + visit + "kernels=4000");
  EXPECT_EQ(outcome.out, "other saw 20\nother saw 20\n");
  expect_one_warning("another profiler has taken CUPTI");
  const auto kernels = activities(Activity::kernel);
  ASSERT_EQ(kernels.size(), 4301U);
  expect_during_test(kernels.front());
  expect_during_test(kernels.back());
  EXPECT_EQ(kernels.back().end_ns - kernels.back().start_ns, 1000);
}

TEST_F(Sharing, AProfilerThatIsLoadedLaterIsNoticedToo) {
  job("cupti inject kernels=1 other ms=1000 other_start kernels=20 other_stop other_collect await kernels=1");
  EXPECT_EQ(outcome.out, "other saw 20\n");
  EXPECT_EQ(activities(Activity::kernel).size(), 2U);
}

TEST_F(Sharing, TheProbeOutlivesAOtherProfilersTeardown) {
  job("other inject other_start other_stop other_collect await kernels=1 other_finalize await kernels=2");
  EXPECT_EQ(activities(Activity::kernel).size(), 3U);
}

TEST_F(Sharing, TheLogStartsAgainAfterAProfilerButNotDuringOne) {
  job("other enable disable other_start enable kernels=5 other_stop other_collect enable kernels=1 disable",
      "");
  EXPECT_EQ(outcome.out, "enable 0\ndisable 0\nenable 1\nother saw 5\nenable 0\ndisable 0\n");
  ASSERT_EQ(lines().size(), 2U);
  EXPECT_GT(std::stoll(lines()[0]), began.realtime_ns);
}

}  // namespace
}  // namespace collsight::test
