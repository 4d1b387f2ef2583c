#include "base/stats/summary.hpp"

#include <numeric>
#include <random>

#include "support/property.hpp"

namespace collsight {
namespace {

TEST(Summary, QuantilesInterpolate) {
  EXPECT_EQ(median({7}), 7);
  EXPECT_EQ(median({40, 10, 30, 20}), 25);
  EXPECT_EQ(quantile({40, 10, 30, 20}, 0), 10);
  EXPECT_EQ(quantile({40, 10, 30, 20}, 0.25), 17.5);
  EXPECT_EQ(quantile({40, 10, 30, 20}, 1), 40);
}

TEST(Summary, TheLowerMedianIsOneOfTheValues) {
  EXPECT_EQ(lower_median<int>({40, 10, 30, 20}), 20);
  EXPECT_EQ(lower_median<int>({}), 0);
}

RC_GTEST_PROP(Summary, QuantilesRiseAndTheIntervalHoldsTheMedian, (const std::vector<int>& values)) {
  RC_PRE(!values.empty());
  const std::vector<double> samples(values.begin(), values.end());
  const int percent = *rc::gen::inRange(0, 100);
  RC_ASSERT(quantile(samples, percent / 100.0) <= quantile(samples, (percent + 1) / 100.0));
  const Interval interval = median_interval(samples);
  RC_ASSERT(interval.low <= median(samples));
  RC_ASSERT(interval.high >= median(samples));
}

TEST(Summary, TheIntervalsEndsAreThoseOfTheSignTest) {
  for (const auto& [count, lowest] :
       {std::pair{1, 1}, {5, 1}, {8, 1}, {9, 2}, {20, 6}, {100, 40}, {1000, 469}}) {
    std::vector<double> samples(count);
    std::iota(samples.rbegin(), samples.rend(), 1);
    EXPECT_EQ(median_interval(samples).low, lowest) << count;
    EXPECT_EQ(median_interval(samples).high, count + 1 - lowest) << count;
  }
}

TEST(Summary, TheIntervalCoversASkewedMedianNineteenTimesInTwenty) {
  std::mt19937 random(1);
  std::lognormal_distribution<double> times(0, 2);  // Its median is 1.
  int covered = 0;
  for (int trial = 0; trial < 2000; ++trial) {
    std::vector<double> samples(20);
    for (double& sample : samples) sample = times(random);
    const Interval interval = median_interval(samples);
    covered += interval.low <= 1 && interval.high >= 1 ? 1 : 0;
  }
  EXPECT_NEAR(covered / 2000.0, 0.9586, 0.015);
}

}  // namespace
}  // namespace collsight
