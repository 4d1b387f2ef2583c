#include "analysis/tune/grid.hpp"

#include <algorithm>
#include <cmath>

#include "base/stats/spread.hpp"
#include "base/stats/summary.hpp"

namespace collsight::tune {
namespace {

/// Noise is a standard deviation. No benchmark repeats better than the first. The second is typical, for
/// data that cannot show its own. Curves rougher than the third are taken to be truly so.
constexpr double kLeastNoise = 0.001;
constexpr double kAssumedNoise = 0.02;
constexpr double kMostGuessedNoise = 0.10;
constexpr std::size_t kFewestForNoise = 3;
constexpr std::size_t kFewestForRoughness = 12;

/// A size's noise is shrunk to the scope's, and a cell's to its size's, as by this many samples of its own.
constexpr double kWeightOfScope = 40;
constexpr double kWeightOfSize = 10;

/// A sample this many deviations from its cell's median is an outlier.
constexpr double kOutlier = 4;

/// Logarithms, in the order in which they were taken.
using TimesByChoice = std::map<Choice, std::vector<double>>;

TimesByChoice runs_of(const std::vector<Sample>& samples, Metric metric) {
  const double sign = metric == Metric::latency_us ? 1 : -1;
  TimesByChoice runs;
  for (const Sample& sample : samples) runs[sample.choice].push_back(sign * std::log(sample.value));
  return runs;
}

/// Each has the noise as its standard deviation. Of four or more samples, those half a run apart also show
/// drift.
std::vector<double> repeat_differences(const TimesByChoice& runs) {
  std::vector<double> differences;
  for (const auto& [choice, times] : runs) {
    const std::size_t apart = times.size() / 2;
    for (std::size_t at = 0; apart > 0 && at + apart < times.size(); ++at) {
      differences.push_back(std::abs(times[at] - times[at + apart]) / std::sqrt(2.0));
    }
  }
  return differences;
}

double noise_of(std::vector<double> differences) {
  return kDeviationPerMad * lower_median(std::move(differences));
}

CandidateTime estimate_cell(Choice choice, std::vector<double>& times, double noise) {
  // The slower of the middle two, so that of two samples far apart the lucky one is dropped.
  const auto middle = times.begin() + std::ssize(times) / 2;
  std::ranges::nth_element(times, middle);
  double kept = 0;
  double sum = 0;
  double squares = 0;
  for (const double time : times) {
    const double deviation = time - *middle;
    if (std::abs(deviation) > kOutlier * noise) continue;
    ++kept;
    sum += deviation;
    squares += deviation * deviation;
  }
  const double spread =
      (kWeightOfSize * noise * noise + squares - sum * sum / kept) / (kWeightOfSize + kept - 1);
  // Where most samples are outliers, this cell is noisier than the rest, and as few as are kept say little.
  const double inflation = static_cast<double>(times.size()) / kept;
  const Smoothed own{*middle + sum / kept, spread * inflation * inflation / kept};
  return {choice, own, own};
}

/// Each candidate's cells in order of size, less the rise that all candidates share, and where they lie.
struct CandidateCurve {
  std::vector<CandidateTime*> cells;
  std::vector<double> places;
  std::vector<Smoothed> values;
};

std::map<Choice, CandidateCurve> curves_of(CandidateGrid& grid) {
  std::map<Choice, CandidateCurve> curves;
  double shared = 0;
  const SizeColumn* before = nullptr;
  for (SizeColumn& column : grid.columns) {
    std::vector<double> rises;
    for (const CandidateTime& cell : column.cells) {
      const CandidateTime* earlier = before != nullptr ? before->find(cell.choice) : nullptr;
      if (earlier != nullptr) rises.push_back(cell.own.value - earlier->own.value);
    }
    // A mean, because the noise of medians would add up from size to size.
    for (const double rise : rises) shared += rise / static_cast<double>(rises.size());
    for (CandidateTime& cell : column.cells) {
      CandidateCurve& curve = curves[cell.choice];
      curve.cells.push_back(&cell);
      curve.places.push_back(std::log(static_cast<double>(column.size) + 1));
      curve.values.push_back({cell.own.value - shared, cell.own.variance});
    }
    before = &column;
  }
  return curves;
}

/// The noise that would explain how far points lie from the middle of their neighbours.
double guess_noise(CandidateGrid& grid) {
  std::vector<double> bends;
  for (const auto& [choice, curve] : curves_of(grid)) {
    for (std::size_t at = 2; at < curve.values.size(); ++at) {
      const double bend =
          curve.values[at].value - 2 * curve.values[at - 1].value + curve.values[at - 2].value;
      bends.push_back(std::abs(bend) / std::sqrt(6.0));
    }
  }
  if (bends.size() < kFewestForRoughness) return kAssumedNoise;
  return std::clamp(noise_of(std::move(bends)), kLeastNoise, kMostGuessedNoise);
}

}  // namespace

const CandidateTime* SizeColumn::find(Choice choice) const {
  const auto found = std::ranges::lower_bound(cells, choice, {}, &CandidateTime::choice);
  return found != cells.end() && found->choice == choice ? &*found : nullptr;
}

bool CandidateGrid::has_default() const {
  return std::ranges::any_of(columns, [](const SizeColumn& column) { return column.find({}) != nullptr; });
}

CandidateGrid estimate_grid(const BySize& by_size, Metric metric) {
  struct AtSize {
    Bytes size;
    TimesByChoice runs;
    double weight;
    double noise;
  };
  std::vector<AtSize> sizes;
  std::vector<double> all_differences;
  for (const auto& [size, samples] : by_size) {
    TimesByChoice runs = runs_of(samples, metric);
    std::vector<double> differences = repeat_differences(runs);
    all_differences.insert(all_differences.end(), differences.begin(), differences.end());
    const auto weight = static_cast<double>(differences.size());
    sizes.push_back({size, std::move(runs), weight, noise_of(std::move(differences))});
  }
  CandidateGrid grid{.has_repeats = all_differences.size() >= kFewestForNoise};
  const double overall = grid.has_repeats ? noise_of(std::move(all_differences)) : kAssumedNoise;
  for (auto& [size, runs, weight, own_noise] : sizes) {
    const double shrunk = (kWeightOfScope * overall + weight * own_noise) / (kWeightOfScope + weight);
    SizeColumn& column = grid.columns.emplace_back(SizeColumn{size});
    const double noise = grid.has_repeats ? std::max(shrunk, kLeastNoise) : overall;
    for (auto& [choice, times] : runs) column.cells.push_back(estimate_cell(choice, times, noise));
  }
  if (grid.has_repeats) return grid;

  const double noise = guess_noise(grid);
  for (SizeColumn& column : grid.columns) {
    for (CandidateTime& cell : column.cells) cell.own.variance = cell.smoothed.variance = noise * noise;
  }
  return grid;
}

void smooth_grid(CandidateGrid& grid) {
  for (auto& [choice, curve] : curves_of(grid)) {
    std::vector<Smoothed> smoothed = curve.values;
    smooth(curve.places, smoothed);
    for (std::size_t at = 0; at < smoothed.size(); ++at) {
      CandidateTime& cell = *curve.cells[at];
      cell.smoothed = {cell.own.value + smoothed[at].value - curve.values[at].value, smoothed[at].variance};
    }
  }
}

}  // namespace collsight::tune
