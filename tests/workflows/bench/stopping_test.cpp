#include "worker/stopping.hpp"

#include <gtest/gtest.h>

#include <random>

#include "base/stats/summary.hpp"

namespace collsight::bench {
namespace {

constexpr double kTrueUs = 5000;

/// A series whose samples scatter by `noise` around the true median.
std::vector<double> sampled(const Method& method, double noise, std::mt19937& random) {
  std::lognormal_distribution<double> factor(0, noise);
  std::vector<double> samples;
  Nanos spent{};
  for (int count = first_samples(method, kTrueUs); count > 0;) {
    for (; count > 0; --count) spent += from_us(samples.emplace_back(kTrueUs * factor(random)));
    count = further_samples(method, static_cast<int>(samples.size()), precision_of(samples), spent);
  }
  return samples;
}

TEST(Stopping, MedianIsWithinThePrecisionNineteenTimesInTwenty) {
  std::mt19937 random(3);
  for (const double noise : {0.01, 0.03, 0.1}) {
    int within = 0;
    for (int trial = 0; trial < 400; ++trial)
      within += std::abs(median(sampled({.series_time = Nanos::max()}, noise, random)) / kTrueUs - 1) <= 0.02
                    ? 1
                    : 0;
    EXPECT_GE(within, 380) << noise;
  }
}

TEST(Stopping, SteadySeriesTakesTheFewestSamplesAndANoisyOneEndsOnTime) {
  std::mt19937 random(3);
  EXPECT_EQ(sampled({}, 0.001, random).size(), Method{}.fewest_samples);
  EXPECT_NEAR(static_cast<double>(sampled({}, 0.3, random).size()), 190, 20);
}

TEST(Stopping, BatchIsShorterThanNcclTestsOnlyForLongCallsAndNeverWithIterationsGiven) {
  EXPECT_EQ(batch_length({}, 30), 20);
  EXPECT_EQ(batch_length({}, 1e6), 1);
  EXPECT_EQ(batch_length({.iterations = 50}, 1e6), 50);
}

}  // namespace
}  // namespace collsight::bench
