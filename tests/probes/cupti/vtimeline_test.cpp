#include <csignal>

#include "traced.hpp"

namespace collsight::test {
namespace {

using Vtimeline = Traced;

TEST_F(Vtimeline, EachKernelIsTwoLinesOnCuptisClock) {
  job("cupti enable kernels=1 memory disable", "");
  EXPECT_EQ(outcome.out + outcome.err, "enable 0\ndisable 0\n");
  const std::int64_t start = std::stoll(lines().at(0));
  EXPECT_GT(start, began.realtime_ns);
  EXPECT_EQ(lines(), (std::vector{std::to_string(start) + ",9,7,KERNEL,_Z4gemmILi1,2EEvv,B",
                                  std::to_string(start + 1000) + ",9,7,KERNEL,_Z4gemmILi1,2EEvv,E"}));
  EXPECT_EQ(scratch.run("ls").out, "log\n");
}

TEST_F(Vtimeline, UnsetVariablesHaveTheOldDefaults) {
  job("cupti enable kernels=1", "env -u HOSTNAME -u LOCAL_RANK -u RANK");
  EXPECT_NE(lines("log/cupti/unkown-hostname/rank_-1.log").at(0).find(",-1,7,KERNEL,"), std::string::npos);
}

TEST_F(Vtimeline, EnableAndDisableMayComeInAnyOrder) {
  job("cupti disable enable enable kernels=1 disable disable kernels=20 enable kernels=300 disable", "");
  EXPECT_EQ(outcome.out, "disable 0\nenable 0\nenable 0\ndisable 0\ndisable 0\nenable 0\ndisable 0\n");
  EXPECT_EQ(lines().size(), 602U);
}

TEST_F(Vtimeline, TheLogComesAndGoesWhileTheRecordingRunsOn) {
  job("cupti inject kernels=1 enable kernels=20 disable kernels=300");
  EXPECT_EQ(lines().size(), 40U);
  EXPECT_EQ(activities(Activity::kernel).size(), 321U);
}

TEST_F(Vtimeline, AQuietJobsKernelsAreWrittenBeforeItIsKilled) {
  job("cupti enable kernels=2 ms=1000 kill", "", 128 + SIGKILL);
  EXPECT_EQ(lines().size(), 4U);
}

TEST_F(Vtimeline, TheLogRotatesAt200MiBAndKeepsFiveOlderFiles) {
  const std::string enter = "mkdir -p log/cupti/node; cd log/cupti/node; ";
  ASSERT_EQ(scratch
                .run(enter +
                     "for n in 1 2 3 4 5; do echo $n >rank_1.$n.log; done; truncate -s 209715000 rank_1.log")
                .status,
            0);
  job("cupti enable kernels=1 disable enable kernels=2 disable", "");
  EXPECT_EQ(lines().size(), 4U);
  EXPECT_EQ(scratch.run(enter + "stat -c %s rank_1.1.log; cat rank_1.[2-9].log").out,
            "209715102\n1\n2\n3\n4\n");
}

TEST_F(Vtimeline, EnableFailsWithAReasonWhenItCannotTraceOrWrite) {
  job("enable disable", "COLLSIGHT_CUPTI=missing.so");
  EXPECT_EQ(outcome.out, "enable 1\ndisable 0\n");
  expect_one_warning("set COLLSIGHT_CUPTI");
  job("cupti enable", "VTIMELINE_LOGGER_DIR=/dev/null");
  EXPECT_EQ(outcome.out, "enable 1\n");
  expect_one_warning("set VTIMELINE_LOGGER_DIR");
}

TEST_F(Vtimeline, KernelsLostToAFullDiskAreCounted) {
  ASSERT_EQ(scratch.run(std::string("mkdir -p log/cupti/node; ln -s /dev/full ") + kLog).status, 0);
  job("cupti enable kernels=5000 disable", "");
  EXPECT_NE(outcome.err.find("collsight: 5000 GPU activities are missing"), std::string::npos) << outcome;
}

}  // namespace
}  // namespace collsight::test
