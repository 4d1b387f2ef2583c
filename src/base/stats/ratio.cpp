#include "base/stats/ratio.hpp"

#include <cmath>

#include "base/stats/spread.hpp"
#include "base/transformed.hpp"

namespace collsight {
namespace {

/// A side with more samples is stood for by this many of its quantiles, which bounds the number of pairs.
constexpr std::size_t kMostPerSide = 256;

double logarithm(double sample) { return std::log(sample); }

std::vector<double> thinned(std::vector<double> samples) {
  if (samples.size() <= kMostPerSide) return samples;
  std::ranges::sort(samples);
  std::vector<double> kept(kMostPerSide);
  for (std::size_t at = 0; at < kMostPerSide; ++at)
    kept[at] = samples[(2 * at + 1) * samples.size() / (2 * kMostPerSide)];
  return kept;
}

Interval around(double centre, double reach) { return {std::exp(centre - reach), std::exp(centre + reach)}; }

/// Welch's half-width for the difference of two means.
double welch_reach(std::span<const double> a, std::span<const double> b, double confidence) {
  const auto count_a = static_cast<double>(a.size());
  const auto count_b = static_cast<double>(b.size());
  const double of_a = variance(a) / count_a;
  const double of_b = variance(b) / count_b;
  if (of_a + of_b == 0) return 0;
  const double freedom =
      std::pow(of_a + of_b, 2) / (of_a * of_a / (count_a - 1) + of_b * of_b / (count_b - 1));
  return student_reach(confidence, freedom) * std::sqrt(of_a + of_b);
}

}  // namespace

Ratio ratio_of(std::span<const double> top, std::span<const double> bottom, double confidence) {
  const std::vector<double> upper = transformed(top, logarithm);
  const std::vector<double> lower = transformed(bottom, logarithm);
  const std::vector<double> few_lower = thinned(lower);
  std::vector<double> differences;
  for (const double a : thinned(upper)) {
    for (const double b : few_lower) differences.push_back(a - b);
  }
  const double centre = median(differences);
  if (top.size() < 2 || bottom.size() < 2) return {std::exp(centre)};

  // Mann and Whitney's count of pairs in order is close to normal, and errs to the wide side in the tails.
  const auto pairs = static_cast<double>(top.size()) * static_cast<double>(bottom.size());
  const double deviation = std::sqrt(pairs * static_cast<double>(top.size() + bottom.size() + 1) / 12);
  const double outside = std::floor(pairs / 2 - normal_reach(confidence) * deviation - 0.5);
  if (outside < 0) return {std::exp(centre), around(centre, welch_reach(upper, lower, confidence))};
  const double tail = outside / (pairs - 1);
  return {std::exp(centre),
          Interval{std::exp(quantile(differences, tail)), std::exp(quantile(differences, 1 - tail))}};
}

Ratio paired_ratio(std::span<const double> top, std::span<const double> bottom) {
  const std::size_t count = std::min(top.size(), bottom.size());
  std::vector<double> differences(count);
  for (std::size_t at = 0; at < count; ++at) differences[at] = std::log(top[at] / bottom[at]);
  const double centre = median(differences);
  if (count < 2) return {std::exp(centre)};

  constexpr std::size_t kFewestForMedian = 6;
  if (count < kFewestForMedian) {
    const double error = std::sqrt(variance(differences) / static_cast<double>(count));
    return {std::exp(centre), around(centre, student_reach(0.95, static_cast<double>(count - 1)) * error)};
  }
  const Interval sure = median_interval(std::move(differences));
  return {std::exp(centre), Interval{std::exp(sure.low), std::exp(sure.high)}};
}

}  // namespace collsight
