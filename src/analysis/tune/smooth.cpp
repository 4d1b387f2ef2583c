#include "analysis/tune/smooth.hpp"

#include <array>
#include <cmath>
#include <vector>

namespace collsight::tune {
namespace {

/// A straight line fits fewer so easily that they say nothing about the curve.
constexpr std::size_t kFewestToSmooth = 5;

/// How much the slope may wander in one step, in variances of the noise: from a straight line to no
/// smoothing.
constexpr std::array kWanders{1e-4, 1e-3, 1e-2, 0.1, 1.0, 10.0, 1e2, 1e3, 1e4};

/// The variance of a level or a slope about which nothing is known. The values are logarithms of ratios.
constexpr double kUnknown = 10;

/// A curve's level and slope, with their covariances: the state of Kalman's filter.
struct Trend {
  double level = 0;
  double slope = 0;
  double level_level = kUnknown;
  double level_slope = 0;
  double slope_slope = kUnknown;

  [[nodiscard]] Trend after(double step, double wander) const {
    const double length = std::abs(step);
    return {level + step * slope, slope,
            level_level + step * (2 * level_slope + step * slope_slope) + wander * length * step * step / 3,
            level_slope + step * slope_slope + wander * length * step / 2, slope_slope + wander * length};
  }

  [[nodiscard]] Trend given(const Smoothed& seen) const {
    const double spread = level_level + seen.variance;
    const double surprise = (seen.value - level) / spread;
    return {level + level_level * surprise, slope + level_slope * surprise,
            level_level * seen.variance / spread, level_slope * seen.variance / spread,
            slope_slope - level_slope * level_slope / spread};
  }
};

/// The level that two independent views of one trend give together.
Smoothed joint_level(const Trend& one, const Trend& other) {
  const double levels = one.level_level + other.level_level;
  const double cross = one.level_slope + other.level_slope;
  const double slopes = one.slope_slope + other.slope_slope;
  const double determinant = levels * slopes - cross * cross;
  const double by_level = (one.level_level * slopes - one.level_slope * cross) / determinant;
  const double by_slope = (one.level_slope * levels - one.level_level * cross) / determinant;
  return {one.level + by_level * (other.level - one.level) + by_slope * (other.slope - one.slope),
          one.level_level - by_level * one.level_level - by_slope * one.level_slope};
}

/// Fills `trends` with what the values up to each place say, and gives minus twice their log-likelihood.
double filter(std::span<const double> steps, std::span<const Smoothed> values, double wander,
              std::vector<Trend>& trends) {
  double misfit = 0;
  Trend trend{.level = values.front().value};
  for (std::size_t at = 0; at < values.size(); ++at) {
    trend = trend.after(steps[at], wander);
    const double spread = trend.level_level + values[at].variance;
    const double miss = values[at].value - trend.level;
    misfit += std::log(spread) + miss * miss / spread;
    trends[at] = trend = trend.given(values[at]);
  }
  return misfit;
}

}  // namespace

void smooth(std::span<const double> places, std::span<Smoothed> values) {
  const std::size_t count = values.size();
  const double usual_step =
      count < kFewestToSmooth ? 0 : (places.back() - places.front()) / static_cast<double>(count - 1);
  if (usual_step <= 0) return;
  std::vector<double> steps(count);
  double noise = 0;
  for (std::size_t at = 0; at < count; ++at) {
    if (at > 0) steps[at] = (places[at] - places[at - 1]) / usual_step;
    noise += values[at].variance / static_cast<double>(count);
  }

  std::vector<Trend> trends(count);
  double least_misfit = HUGE_VAL;
  double wander = 0;
  for (const double tried : kWanders) {
    if (const double misfit = filter(steps, values, tried * noise, trends); misfit < least_misfit) {
      least_misfit = misfit;
      wander = tried * noise;
    }
  }

  filter(steps, values, wander, trends);
  Trend from_above{.level = values.back().value};
  for (std::size_t at = count; at-- > 0;) {
    const Smoothed seen = values[at];
    const Smoothed smoothed = joint_level(trends[at], from_above);
    // Rounding can spoil it where the noise is next to nothing.
    if (smoothed.variance > 0 && smoothed.variance <= seen.variance) values[at] = smoothed;
    from_above = from_above.given(seen).after(-steps[at], wander);
  }
}

}  // namespace collsight::tune
