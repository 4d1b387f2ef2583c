#include "base/stats/ratio.hpp"

#include <gtest/gtest.h>

#include <random>

#include "base/stats/spread.hpp"

namespace collsight {
namespace {

/// How often in 400 draws the interval holds the true ratio of 1.1.
double coverage(std::size_t count, bool paired) {
  constexpr int kDraws = 400;
  std::mt19937 random(count);
  std::lognormal_distribution<double> noise(0, 0.1);
  int held = 0;
  for (int draw = 0; draw < kDraws; ++draw) {
    std::vector<double> top(count);
    std::vector<double> bottom(count);
    for (double& sample : top) sample = 1.1 * noise(random);
    for (double& sample : bottom) sample = noise(random);
    const Interval interval = (paired ? paired_ratio(top, bottom) : ratio_of(top, bottom)).interval.value();
    held += interval.low <= 1.1 && 1.1 <= interval.high ? 1 : 0;
  }
  return static_cast<double>(held) / kDraws;
}

TEST(Ratio, IntervalsHoldTheTruthAsOftenAsTheySay) {
  for (const std::size_t count : {3, 5, 30}) {
    for (const bool paired : {false, true}) {
      const double held = coverage(count, paired);
      EXPECT_GT(held, 0.92) << count << paired;
      EXPECT_LT(held, 0.995) << count << paired;
    }
  }
}

TEST(Ratio, AStallDoesNotMoveIt) {
  const std::vector<double> top{20, 20, 20, 20, 9000};
  const std::vector<double> bottom{10, 10, 10, 10, 10};
  EXPECT_NEAR(ratio_of(top, bottom).value, 2, 1e-9);
  EXPECT_NEAR(paired_ratio(top, bottom).value, 2, 1e-9);
}

TEST(Ratio, OneSampleGivesNoInterval) {
  const Ratio ratio = ratio_of(std::vector{3.0}, std::vector{2.0, 2.0});
  EXPECT_NEAR(ratio.value, 1.5, 1e-9);
  EXPECT_FALSE(ratio.interval);
}

TEST(Spread, ReachesAreThoseOfTheTables) {
  EXPECT_NEAR(normal_reach(0.95), 1.960, 0.001);
  EXPECT_NEAR(student_reach(0.95, 1), 12.706, 0.001);
  EXPECT_NEAR(student_reach(0.95, 2), 4.303, 0.001);
  EXPECT_NEAR(student_reach(0.99, 5), 4.032, 0.001);
  EXPECT_NEAR(student_reach(0.999, 30), 3.646, 0.001);
}

}  // namespace
}  // namespace collsight
