#include "workflows/trials/draw.hpp"

#include <gtest/gtest.h>

#include <map>

#include "base/stats/summary.hpp"

namespace collsight::trials {
namespace {

TEST(DrawnTrials, SlowDownsAreLogUniformAndRanksEven) {
  std::vector<double> slowdowns;
  std::map<int, int> culprits;
  for (const Trial& trial : draw_trials({.seed = 3, .per_cause = 1000, .healthy = 0}, nullptr)) {
    if (trial.slowdown > 0) slowdowns.push_back(trial.slowdown);
    ++culprits[trial.rank.value_or(-1)];
  }
  ASSERT_EQ(slowdowns.size(), 2000);
  EXPECT_NEAR(quantile(slowdowns, 0), 0.1, 0.002);
  EXPECT_NEAR(median(slowdowns), 0.548, 0.06);
  EXPECT_NEAR(quantile(slowdowns, 1), 3, 0.05);
  ASSERT_EQ(culprits.size(), 4);
  for (const auto& [rank, count] : culprits) EXPECT_NEAR(count, 1000, 100);
}

TEST(DrawnTrials, ASeedRepeatsItsTrials) {
  const auto onsets = [](std::uint64_t seed) {
    std::vector<int> all;
    for (const Trial& trial : draw_trials({.seed = seed}, nullptr)) all.push_back(trial.onset);
    return all;
  };
  EXPECT_EQ(onsets(1), onsets(1));
  EXPECT_NE(onsets(1), onsets(2));
}

}  // namespace
}  // namespace collsight::trials
