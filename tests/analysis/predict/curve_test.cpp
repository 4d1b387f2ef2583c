#include "analysis/predict/curve.hpp"

#include <random>

#include "support/property.hpp"

namespace collsight::predict {
namespace {

template <class Time>
std::vector<Knot> knots_by(Bytes factor, Time time_us) {
  std::vector<Knot> knots;
  for (Bytes size = 1024; size <= Bytes{1} << 30U; size *= factor)
    knots.push_back({size, time_us(static_cast<double>(size))});
  return knots;
}

TEST(Curve, LatencyAndBandwidthAreExactBetweenAndBeyond) {
  const Curve curve(knots_by(4, [](double size) { return 20 + size / 1e5; }));
  EXPECT_NEAR(curve.at(3'000'000).time_us, 50, 1e-6);
  EXPECT_FALSE(curve.at(3'000'000).beyond_sizes);
  EXPECT_NEAR(curve.at(4'000'000'000).time_us, 40020, 1e-3);
  EXPECT_TRUE(curve.at(4'000'000'000).beyond_sizes);
  EXPECT_NEAR(curve.at(8).time_us, 20, 1e-3);
  EXPECT_TRUE(curve.at(8).beyond_sizes);
}

TEST(Curve, FollowsEachProtocolUpToTheStepAndCoversBoth) {
  const auto ll = [](double size) { return 5 + size / 1e4; };
  const auto simple = [](double size) { return 60 + size / 1e5; };
  std::vector<Knot> knots = knots_by(4, [&](double size) { return size < 1e5 ? ll(size) : simple(size); });
  for (Knot& knot : knots) knot.protocol = knot.size < 100'000 ? Protocol::ll : Protocol::simple;
  const Curve curve(knots);
  EXPECT_NEAR(curve.at(80'000).time_us, ll(80'000), 1e-6);
  EXPECT_NEAR(curve.at(200'000).time_us, simple(200'000), 1e-6);
  const Estimate within = curve.at(130'000);
  EXPECT_TRUE(within.at_step);
  EXPECT_LT(within.low_us, ll(130'000));
  EXPECT_GT(within.high_us, simple(130'000));
  EXPECT_LT(curve.at(500'000).high_us, 1.1 * simple(500'000));
}

TEST(Curve, UnlabelledStepWidensOnlyTheIntervalsNearIt) {
  const Curve curve(knots_by(2, [](double size) { return (size < 1e5 ? 10 : 30) + size / 1e5; }));
  EXPECT_LT(curve.at(90'000).low_us, 12);
  EXPECT_GT(curve.at(90'000).high_us, 25);
  EXPECT_LT(curve.at(400'000'000).high_us / curve.at(400'000'000).low_us, 1.1);
}

TEST(Curve, NoisyTableGetsWideIntervalsThatStillCover) {
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  std::lognormal_distribution noise(0.0, 0.15);
  const auto measured = [&](double size) { return (20 + size / 1e5) * noise(random); };
  int covered = 0;
  for (int trial = 0; trial < 1000; ++trial) {
    const Estimate estimate = Curve(knots_by(2, measured)).at(1'500'000);
    const double again = measured(1'500'000);
    covered += estimate.low_us <= again && again <= estimate.high_us ? 1 : 0;
  }
  EXPECT_GT(covered, 700);
  EXPECT_LT(covered, 990);
}

RC_GTEST_PROP(Curve, AnyTableGivesAPositiveTimeInsideItsInterval, ()) {
  std::vector<Knot> knots(*rc::gen::inRange<std::size_t>(1, 9));
  Bytes size = 0;
  for (Knot& knot : knots) {
    size += Bytes{1} << *rc::gen::inRange(0U, 30U);
    knot = {size, *rc::gen::inRange(1, 1'000'000) / 100.0, 0, Algorithm::ring,
            *rc::gen::element(Protocol::ll, Protocol::simple, Protocol::unknown)};
  }
  const Curve curve(knots);
  const Estimate estimate = curve.at(*rc::gen::inRange<Bytes>(0, 4 * size));
  RC_ASSERT(estimate.low_us > 0);
  RC_ASSERT(estimate.low_us < estimate.time_us && estimate.time_us < estimate.high_us);
  RC_ASSERT(std::isfinite(estimate.high_us));
  RC_ASSERT(curve.at(size).time_us == knots.back().time_us);
}

}  // namespace
}  // namespace collsight::predict
