#include "analysis/compare/noise.hpp"

#include <algorithm>
#include <cmath>

#include "base/stats/spread.hpp"
#include "base/stats/summary.hpp"
#include "base/transformed.hpp"

namespace collsight::compare {
namespace {

/// The chance allowed for any false alarm in a whole comparison is 5%; sampling gets half of it.
constexpr double kSamplingChance = 0.025;
/// For normal samples: a median's error over a mean's.
constexpr double kMedianError = 1.253;
/// Another job or a congested link slows a whole series at once, which its samples cannot show. In repeats of
/// real runs, the worst of N series is slowed by up to this × ln N × the noise that can be seen.
constexpr double kDisturbance = 2;
/// With this many samples a run's median absolute deviation is steady; with fewer it may well be zero.
constexpr std::size_t kEnoughForMad = 8;

double deviation_of(std::vector<double> logs, double centre) {
  if (logs.size() < kEnoughForMad) return logs.size() < 2 ? 0 : std::sqrt(variance(logs));
  for (double& each : logs) each = std::abs(each - centre);
  return kDeviationPerMad * median(std::move(logs));
}

double median_of(std::span<const Scatter> sizes, double Scatter::*figure) {
  return sizes.empty() ? 0 : median(transformed(sizes, figure));
}

}  // namespace

Scatter scatter_of(const SamplePair& one) {
  Scatter scatter{.runs = {one[0].by_run.size(), one[1].by_run.size()}};
  const auto freedom = static_cast<double>(scatter.runs[0] + scatter.runs[1] - 2);
  std::vector<double> deviations;
  double sampling = 0;
  double squares = 0;
  double per_run = 0;
  for (const std::size_t side : {0U, 1U}) {
    const auto runs = static_cast<double>(scatter.runs.at(side));
    std::vector<double> centres;
    for (auto [run, logs] : one.at(side).by_run) {
      for (double& each : logs) each = std::log(each);
      centres.push_back(median(logs));
      if (logs.size() < 2) continue;
      deviations.push_back(deviation_of(logs, centres.back()));
      sampling += std::pow(kMedianError * deviations.back() / runs, 2) / static_cast<double>(logs.size());
    }
    const auto [fastest, slowest] = std::ranges::minmax(centres);
    // Disturbances only ever add time, so the fastest run is the truest. More runs would favour their side.
    scatter.centre.at(side) = scatter.runs[0] == scatter.runs[1] ? fastest : median(centres);
    scatter.run_range = std::max(scatter.run_range, slowest - fastest);
    if (runs > 1) squares += variance(centres) * (runs - 1);
    per_run += 1 / runs;
  }
  scatter.known = freedom > 0 || deviations.size() == 2;
  scatter.sampling = std::sqrt(sampling);
  if (!deviations.empty()) scatter.of_a_sample = median(std::move(deviations));
  if (freedom > 0)
    scatter.between_runs = student_reach(0.95, freedom) * std::sqrt(squares / freedom * per_run);
  return scatter;
}

Noise::Noise(std::span<const std::vector<Scatter>> curves) {
  std::vector<Scatter> all;
  for (const std::vector<Scatter>& curve : curves)
    std::ranges::copy_if(curve, std::back_inserter(all), &Scatter::known);
  const auto cases = static_cast<double>(std::max<std::size_t>(1, all.size()));
  reach_ = normal_reach(1 - kSamplingChance / cases);
  curve_reach_ =
      normal_reach(1 - kSamplingChance / static_cast<double>(std::max<std::size_t>(1, curves.size())));
  worst_of_many_ = kDisturbance * std::log(cases);
  of_a_sample_ = median_of(all, &Scatter::of_a_sample);
}

std::vector<double> Noise::of_each(std::span<const Scatter> curve) const {
  const double seen = std::max(of_a_sample_, std::ranges::max(curve, {}, &Scatter::run_range).run_range);
  return transformed(curve, [&](const Scatter& size) {
    // A disturbance would have had to strike every run of the slower side.
    const auto runs = static_cast<double>(size.runs.at(size.shift() > 0 ? 1 : 0));
    const double disturbance = worst_of_many_ * seen / (runs * runs);
    return std::max({reach_ * size.sampling, size.between_runs, size.run_range, disturbance});
  });
}

double Noise::of_all(std::span<const Scatter> sizes) const {
  const double sampling =
      kMedianError * median_of(sizes, &Scatter::sampling) / std::sqrt(static_cast<double>(sizes.size()));
  // What slows one run slows all its sizes, so more sizes do not narrow that part.
  const auto freedom =
      static_cast<double>(std::max<std::size_t>(3, sizes.front().runs[0] + sizes.front().runs[1]) - 2);
  return std::max(curve_reach_ * sampling,
                  kDisturbance * median_of(sizes, &Scatter::run_range) / std::sqrt(freedom));
}

}  // namespace collsight::compare
