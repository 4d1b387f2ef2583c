#include "base/stats/chance.hpp"

#include <cmath>

#include "support/property.hpp"

namespace collsight {
namespace {

TEST(Chance, MatchesCountsOfCoinsAndDice) {
  EXPECT_NEAR(chance_of_at_least(8, 10, 0.5), 56.0 / 1024, 1e-12);
  EXPECT_NEAR(chance_of_at_least(1, 4, 1.0 / 6), 671.0 / 1296, 1e-12);
  EXPECT_NEAR(chance_of_at_least(200, 200, 0.25) / std::pow(0.25, 200), 1, 1e-9);
}

TEST(Chance, TheCertainAndTheImpossibleAreExact) {
  EXPECT_EQ(chance_of_at_least(0, 0, 0), 1);
  EXPECT_EQ(chance_of_at_least(5, 5, 1), 1);
  EXPECT_EQ(chance_of_at_least(6, 5, 1), 0);
  EXPECT_EQ(chance_of_at_least(1, 5, 0), 0);
}

TEST(Chance, HoldsWhereTheFirstTermsUnderflow) { EXPECT_NEAR(chance_of_at_least(1, 100'000, 0.5), 1, 1e-6); }

RC_GTEST_PROP(Chance, EitherEnoughHitOrTooManyMiss, ()) {
  const auto tries = *rc::gen::inRange<std::size_t>(1, 2000);
  const auto hits = *rc::gen::inRange<std::size_t>(1, tries + 1);
  const double each = *rc::gen::inRange(1, 100) / 100.0;
  const double both =
      chance_of_at_least(hits, tries, each) + chance_of_at_least(tries - hits + 1, tries, 1 - each);
  RC_ASSERT(std::abs(both - 1) < 1e-9);
}

}  // namespace
}  // namespace collsight
