#include "base/stats/line.hpp"

#include <cmath>

#include "support/property.hpp"

namespace collsight {
namespace {

TEST(Line, PointsAtOnePlaceGiveALevelLine) {
  EXPECT_EQ(fit_line(std::vector<Point>{{3, 8}}).at(100), 8);
  EXPECT_EQ(fit_line(std::vector<Point>{{3, 1}, {3, 90}, {3, 2}}).at(100), 2);
}

TEST(Line, PassesThroughTwoPoints) { EXPECT_EQ(fit_line(std::vector<Point>{{1, 3}, {3, 7}}).at(10), 21); }

RC_GTEST_PROP(Line, AFifthOfThePointsMayBeAnywhere, (std::int16_t intercept, std::int8_t slope)) {
  const auto count = *rc::gen::inRange<std::size_t>(20, 200);
  std::vector<Point> points;
  for (double x = 0; points.size() < count; ++x) points.push_back({x, intercept + slope * x});
  for (std::size_t spoilt = 0; spoilt < count / 5; ++spoilt) {
    points[*rc::gen::inRange<std::size_t>(0, count)].y = *rc::gen::arbitrary<int>();
  }
  const Line line = fit_line(points);
  RC_ASSERT(std::abs(line.slope - slope) < 1e-9);
  RC_ASSERT(std::abs(line.intercept - intercept) < 1e-6);
}

}  // namespace
}  // namespace collsight
