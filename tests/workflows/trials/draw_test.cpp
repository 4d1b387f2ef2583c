#include "workflows/trials/draw.hpp"

#include <gtest/gtest.h>

#include <map>
#include <set>

#include "base/stats/summary.hpp"
#include "workflows/trials/layouts.hpp"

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

TEST(DrawnTrials, RealJobsHaveEveryCauseAndLayoutAndCulpritsThatCanBeAtFault) {
  for (const int ranks : {4, 6, 16}) {
    Draw draw{.seed = 5, .ranks = ranks, .per_cause = 0, .healthy = 0, .in_jobs = 8};
    for (const JobLayout& layout : kJobLayouts) draw.layouts.emplace_back(layout.name);
    std::map<std::optional<Cause>, int> causes;
    std::set<std::string> healthy_layouts;
    for (const Trial& trial : draw_trials(draw, nullptr)) {
      ++causes[trial.cause];
      if (!trial.cause) healthy_layouts.insert(trial.layout);
      const int in_stage = ranks / layout_named(trial.layout).stages(ranks);
      const bool accuses = trial.cause == Cause::late_rank || trial.stops_the_job();
      EXPECT_EQ(trial.culprits().size(),
                trial.cause == Cause::uneven_stages ? in_stage : static_cast<int>(accuses));
      EXPECT_TRUE(trial.variant != "input" || trial.rank.value_or(0) < in_stage);
      EXPECT_TRUE(trial.onset > 0 || (trial.cause != Cause::slowdown && !trial.stops_the_job()));
    }
    EXPECT_EQ(causes, (std::map<std::optional<Cause>, int>{{std::nullopt, 32},
                                                           {Cause::late_rank, 24},
                                                           {Cause::uneven_stages, 8},
                                                           {Cause::uneven_work, 16},
                                                           {Cause::slowdown, 8},
                                                           {Cause::hang, 16},
                                                           {Cause::mismatch, 8}}));
    EXPECT_EQ(healthy_layouts.size(), kJobLayouts.size());
  }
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
