#include "base/stats/summary.hpp"

#include <cmath>
#include <utility>

#include "base/stats/chance.hpp"

namespace collsight {

double quantile(std::vector<double> samples, double fraction) {
  const double place = fraction * static_cast<double>(samples.size() - 1);
  const auto below = samples.begin() + static_cast<std::ptrdiff_t>(place);
  std::nth_element(samples.begin(), below, samples.end());
  if (below + 1 == samples.end()) return *below;
  return std::lerp(*below, *std::min_element(below + 1, samples.end()), place - std::floor(place));
}

double median(std::vector<double> samples) { return quantile(std::move(samples), 0.5); }

Interval median_interval(std::vector<double> samples) {
  constexpr double kEachTail = 0.025;
  std::sort(samples.begin(), samples.end());
  const std::size_t count = samples.size();
  // The normal approximation lands within a sample or two of the answer; the exact tail decides.
  const double half = static_cast<double>(count) / 2;
  auto outside = static_cast<std::size_t>(std::max(0.0, half - std::sqrt(static_cast<double>(count)) - 2));
  while (outside + 1 < count && chance_of_at_least(count - outside - 1, count, 0.5) <= kEachTail) ++outside;
  return {samples[outside], samples[count - 1 - outside]};
}

}  // namespace collsight
