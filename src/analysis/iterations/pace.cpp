#include "analysis/iterations/pace.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/stats/spread.hpp"
#include "base/stats/summary.hpp"

namespace collsight {
namespace {

/// Fewer like iterations are a hiccup, and a smaller change is the wander of a healthy machine.
constexpr std::size_t kShortestPace = 5;
constexpr double kLeastPaceChange = 1.08;
constexpr double kLeastShortChange = 1.4;
constexpr int kDeepestSplit = 6;
constexpr double kPauseFactor = 2.5;
/// Pauses in more than one iteration of this many are part of the pace.
constexpr std::size_t kRarePauses = 10;

std::vector<std::size_t> find_pauses(const Loop& loop) {
  std::vector<std::size_t> pauses;
  const auto median_of = [&loop](std::size_t first, std::size_t end) {
    const std::span<const Nanos> near = std::span(loop.times).subspan(first, end - first);
    return lower_median(std::vector(near.begin(), near.end()));
  };
  for (std::size_t at = loop.first_steady; at < loop.count(); ++at) {
    const Nanos usual = std::max(median_of(at - std::min(at - loop.first_steady, kShortestPace), at),
                                 median_of(at + 1, std::min(loop.count(), at + 1 + kShortestPace)));
    if (usual > Nanos{} && share(loop.times[at], usual) >= kPauseFactor) pauses.push_back(at);
  }
  if (pauses.size() > std::max<std::size_t>(1, loop.count() / kRarePauses)) pauses.clear();
  return pauses;
}

/// From the differences of times that are `distance` apart, so that a change of the mean adds nothing.
double variance_at(std::span<const double> times, std::size_t distance) {
  std::vector<double> steps;
  for (std::size_t at = distance; at < times.size(); ++at)
    steps.push_back(std::abs(times[at] - times[at - distance]));
  return std::pow(kDeviationPerMad * lower_median(steps), 2) / 2;
}

/// Splits a series where its mean changes, and joins again what may differ by chance.
class PaceFinder {
 public:
  explicit PaceFinder(std::span<const double> times) : sums_{0}, squares_{0} {
    for (const double time : times) {
      sums_.push_back(sums_.back() + time);
      squares_.push_back(squares_.back() + time * time);
    }
    // Long and short iterations in turn scatter much, but their mean does not.
    least_variance_ = std::min(variance_at(times, 1), variance_at(times, 2));
    // The largest of n normal deviates is about the root of 2 ln n.
    least_deviations_ = 0.5 + std::sqrt(2 * std::log(static_cast<double>(times.size())));
    cuts_ = {0};
    split(0, times.size(), kDeepestSplit);
    join();
  }

  /// The first is 0, and the last is the series' length.
  [[nodiscard]] const std::vector<std::size_t>& cuts() const { return cuts_; }
  [[nodiscard]] double mean(std::size_t first, std::size_t end) const {
    return (sums_[end] - sums_[first]) / static_cast<double>(end - first);
  }

 private:
  /// A recording may begin just before a change, or end just after one.
  static std::size_t shortest_from(std::size_t first) { return first == 0 ? 2 : kShortestPace; }
  [[nodiscard]] std::size_t shortest_until(std::size_t end) const {
    return end + 1 == sums_.size() ? 3 : kShortestPace;
  }

  [[nodiscard]] double squared_misses(std::size_t first, std::size_t end) const {
    return squares_[end] - squares_[first] - mean(first, end) * (sums_[end] - sums_[first]);
  }

  [[nodiscard]] std::size_t best_cut(std::size_t first, std::size_t end) const {
    std::pair<double, std::size_t> best{INFINITY, 0};
    for (std::size_t cut = first + shortest_from(first); cut + shortest_until(end) <= end; ++cut)
      best = std::min(best, {squared_misses(first, cut) + squared_misses(cut, end), cut});
    return best.second;
  }

  void split(std::size_t first, std::size_t end, int depth) {
    if (depth == 0 || end - first < shortest_from(first) + shortest_until(end)) return cuts_.push_back(end);
    const std::size_t cut = best_cut(first, end);
    split(first, cut, depth - 1);
    split(cut, end, depth - 1);
  }

  /// At least 1 if the spans beside that cut differ by enough, and beyond chance.
  [[nodiscard]] double strength(std::size_t at) const {
    const auto squared_error = [this](std::size_t first, std::size_t end) {
      const auto count = static_cast<double>(end - first);
      return std::max(least_variance_, squared_misses(first, end) / (count - 1)) / count;
    };
    const auto [low, high] = std::minmax({mean(cuts_[at - 1], cuts_[at]), mean(cuts_[at], cuts_[at + 1])});
    const double error =
        std::sqrt(squared_error(cuts_[at - 1], cuts_[at]) + squared_error(cuts_[at], cuts_[at + 1]));
    const bool is_short = std::min(cuts_[at] - cuts_[at - 1], cuts_[at + 1] - cuts_[at]) < kShortestPace;
    const double least = is_short ? kLeastShortChange : kLeastPaceChange;
    return high > low ? (high - low) / std::max(least_deviations_ * error, (least - 1) * low) : 0;
  }

  void join() {
    while (cuts_.size() > 2) {
      std::pair<double, std::size_t> weakest{INFINITY, 1};
      for (std::size_t at = 1; at + 1 < cuts_.size(); ++at) weakest = std::min(weakest, {strength(at), at});
      if (weakest.first >= 1) break;
      cuts_.erase(cuts_.begin() + static_cast<std::ptrdiff_t>(weakest.second));
    }
    for (std::size_t at = 1; at + 1 < cuts_.size(); ++at) cuts_[at] = best_cut(cuts_[at - 1], cuts_[at + 1]);
  }

  std::vector<double> sums_;
  std::vector<double> squares_;
  double least_variance_ = 0;
  double least_deviations_ = 0;
  std::vector<std::size_t> cuts_;
};

}  // namespace

Paces find_paces(const Loop& loop) {
  Paces paces{.pauses = find_pauses(loop)};
  std::vector<double> times;
  std::vector<std::size_t> numbers;
  for (std::size_t at = loop.first_steady; at < loop.count(); ++at) {
    if (std::ranges::binary_search(paces.pauses, at)) continue;
    times.push_back(to_us(loop.times[at]));
    numbers.push_back(at);
  }
  numbers.front() = loop.first_steady;
  numbers.push_back(loop.count());
  const PaceFinder finder(times);
  const std::vector<std::size_t>& cuts = finder.cuts();
  for (std::size_t at = 1; at < cuts.size(); ++at)
    paces.spans.push_back(
        {numbers[cuts[at - 1]], numbers[cuts[at]], from_us(finder.mean(cuts[at - 1], cuts[at]))});
  return paces;
}

LongIterations find_long_iterations(const Loop& loop, const Paces& paces) {
  constexpr double kMoreData = 1.25;
  LongIterations found;
  std::vector<std::size_t> numbers;
  for (const PaceSpan& pace : paces.spans) {
    numbers.resize(pace.end - pace.first);
    std::iota(numbers.begin(), numbers.end(), pace.first);
    std::ranges::sort(numbers, {}, [&loop](std::size_t at) { return loop.times[at]; });
    const std::size_t quick = numbers[numbers.size() / 4];
    for (const std::size_t at : numbers) {
      const auto has_more = [&](const std::vector<double>& bytes) {
        return bytes[at] > kMoreData * bytes[quick];
      };
      if (loop.times[at] < 2 * loop.times[quick] || std::ranges::any_of(loop.bytes, has_more)) continue;
      ++found.count;
      found.extra += loop.times[at] - loop.times[quick];
    }
  }
  return found;
}

}  // namespace collsight
