#include "base/stats/spread.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

namespace collsight {
namespace {

/// The x in [0, `most`] at which the rising function `covered` reaches `confidence`.
double solve_for(double confidence, double most, const auto& covered) {
  constexpr int kHalvings = 48;
  double least = 0;
  for (int halving = 0; halving < kHalvings; ++halving) {
    const double middle = (least + most) / 2;
    (covered(middle) < confidence ? least : most) = middle;
  }
  return most;
}

/// The chance that |t| is below sqrt(freedom) tan(angle): a finite series in the angle's cosine.
double student_covers(double angle, int freedom) {
  const double cosine = std::cos(angle);
  const bool odd = freedom % 2 == 1;
  double term = odd ? cosine : 1;
  double sum = 0;
  for (int power = odd ? 1 : 0; power <= freedom - 2; power += 2) {
    sum += term;
    term *= cosine * cosine * (power + 1) / (power + 2);
  }
  return odd ? (angle + std::sin(angle) * sum) * 2 / std::numbers::pi : std::sin(angle) * sum;
}

}  // namespace

double mean(std::span<const double> samples) {
  return std::accumulate(samples.begin(), samples.end(), 0.0) / static_cast<double>(samples.size());
}

double variance(std::span<const double> samples) {
  const double centre = mean(samples);
  double squares = 0;
  for (const double sample : samples) squares += (sample - centre) * (sample - centre);
  return squares / static_cast<double>(samples.size() - 1);
}

double normal_reach(double confidence) {
  constexpr double kBeyondAnyDouble = 10;
  return solve_for(confidence, kBeyondAnyDouble, [](double x) { return std::erf(x / std::numbers::sqrt2); });
}

double student_reach(double confidence, double freedom) {
  /// From here on t is within 1% of the normal distribution.
  constexpr double kMostFreedom = 300;
  const int whole = static_cast<int>(std::clamp(freedom, 1.0, kMostFreedom));
  const auto covered = [whole](double angle) { return student_covers(angle, whole); };
  return std::sqrt(whole) * std::tan(solve_for(confidence, std::numbers::pi / 2, covered));
}

}  // namespace collsight
