#include "analysis/predict/curve.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/stats/summary.hpp"

namespace collsight::predict {
namespace {

// Errors are logs of ratios. These constants give 90% coverage on aiconfigurator's tables for A100, H100,
// L40S and GB200, and Vidur's for A100; benchmarks/predict measures it.
/// No two runs agree better than this.
constexpr double kLeastError = 0.006;
constexpr double kDisagreementWeight = 0.25;
/// For each knot further from the size in question.
constexpr double kResidualDecay = 0.5;
constexpr std::ptrdiff_t kResidualsEachSide = 8;
constexpr double kNoiseFactor = 1.6;
constexpr double kLeastReachShare = 0.6;
/// For each doubling of reach, where there are too few knots for a residual.
constexpr double kUsualResidual = 0.08;
/// For each doubling past the largest size: little once bandwidth rules, more while the knee is still to
/// come.
constexpr double kErrorPerDoubling = 0.04;
constexpr double kErrorBeforeKnee = 0.25;
/// Below the smallest size.
constexpr double kErrorBelow = 0.1;

double error_between(double a, double b) { return std::abs(std::log(a / b)); }
double doublings(Bytes from, Bytes to) {
  return std::log2(static_cast<double>(std::max<Bytes>(to, 1)) /
                   static_cast<double>(std::max<Bytes>(from, 1)));
}
double bytes_between(Bytes from, Bytes to) { return static_cast<double>(to) - static_cast<double>(from); }

bool steps_between(const Knot& a, const Knot& b) {
  const auto differ = []<class Named>(Named x, Named y) {
    return x != y && x != Named::unknown && y != Named::unknown;
  };
  return differ(a.algorithm, b.algorithm) || differ(a.protocol, b.protocol);
}

/// Continues the line from `behind` through `edge`. Neither latency nor time per byte can be negative.
double continued(const Knot& edge, const Knot& behind, Bytes size) {
  const double slope = (edge.time_us - behind.time_us) / bytes_between(behind.size, edge.size);
  const double steepest = edge.time_us / static_cast<double>(edge.size);
  return edge.time_us + std::clamp(slope, 0.0, steepest) * bytes_between(edge.size, size);
}

struct Between {
  double time_us = 0;
  double least_us = 0;  ///< Of the ways to cross the gap.
  double most_us = 0;
  double reach = 0;  ///< The geometric mean of the doublings to the two knots.
};

/// Within a protocol, time is a latency plus a time per byte: the chord. At a knee or a change of protocol,
/// the lines of the two sides do better. The median of these needs no word of which it is.
Between cross_gap(const Knot* before, const Knot& low, const Knot& high, const Knot* after, Bytes size) {
  const double up = doublings(low.size, size);
  const double down = doublings(size, high.size);
  const double chord = low.time_us + (high.time_us - low.time_us) * bytes_between(low.size, size) /
                                         bytes_between(low.size, high.size);
  const double power = low.time_us * std::pow(high.time_us / low.time_us, up / (up + down));
  const auto side = [&](const Knot& edge, const Knot* behind) {
    return behind == nullptr || steps_between(edge, *behind) ? chord : continued(edge, *behind, size);
  };
  const double from_low = side(low, before);
  const double from_high = side(high, after);
  std::array ways{chord, chord, power, from_low, from_high};
  std::ranges::sort(ways);
  Between between{ways[2], ways.front(), ways.back(), std::sqrt(up * down)};
  // The change is somewhere in the gap, and so more likely on the far side.
  if (steps_between(low, high)) between.time_us = up <= down ? from_low : from_high;
  return between;
}

void widen(Estimate& estimate, double error) {
  estimate.low_us = estimate.time_us * std::exp(-error);
  estimate.high_us = estimate.time_us * std::exp(error);
}

}  // namespace

Curve::Curve(std::vector<Knot> knots)
    : knots_(std::move(knots)),
      residuals_(knots_.size()),
      latency_us_(std::ranges::min(knots_, {}, &Knot::time_us).time_us) {
  for (std::ptrdiff_t at = 1; at + 1 < std::ssize(knots_); ++at) {
    // A known step is no roughness of the curve on either side of it.
    if (steps_between(*knot(at - 1), *knot(at + 1))) continue;
    const Between guess = cross_gap(knot(at - 2), *knot(at - 1), *knot(at + 1), knot(at + 2), knot(at)->size);
    if (guess.reach > 0) residuals_[at] = {error_between(guess.time_us, knot(at)->time_us), guess.reach};
  }
}

const Knot* Curve::knot(std::ptrdiff_t index) const {
  return index >= 0 && index < std::ssize(knots_) ? &knots_[index] : nullptr;
}

/// The error to expect at `place` among the knots, from the residuals around it. The nearest tell of bends,
/// which matter less close to a knot; the median tells of noise, which is the same everywhere.
double Curve::roughness(double place, double reach) const {
  double sum = 0;
  double weights = 0;
  std::vector<double> errors;
  const auto middle = static_cast<std::ptrdiff_t>(place);
  const std::ptrdiff_t end = std::min(middle + kResidualsEachSide + 1, std::ssize(knots_));
  for (std::ptrdiff_t at = std::max<std::ptrdiff_t>(middle - kResidualsEachSide, 0); at < end; ++at) {
    const std::optional<Residual>& residual = residuals_[at];
    if (!residual) continue;
    const double weight = std::pow(kResidualDecay, std::abs(static_cast<double>(at) - place));
    sum += weight * residual->error * std::max(reach / residual->reach, kLeastReachShare);
    weights += weight;
    errors.push_back(residual->error);
  }
  if (errors.empty()) return kLeastError + kUsualResidual * std::max(reach, kLeastReachShare);
  return kLeastError + std::max(sum / weights, kNoiseFactor * lower_median(std::move(errors)));
}

Estimate Curve::beyond(Bytes size) const {
  const bool larger = size > knots_.back().size;
  const std::ptrdiff_t index = larger ? std::ssize(knots_) - 1 : 0;
  const Knot& edge = knots_[index];
  // The slope between two close knots would be mostly their noise.
  const Knot* behind = nullptr;
  const std::ptrdiff_t inward = larger ? -1 : 1;
  for (std::ptrdiff_t at = index + inward; knot(at) != nullptr && !steps_between(edge, *knot(at));
       at += inward) {
    behind = knot(at);
    if (std::abs(doublings(edge.size, behind->size)) >= 1) break;
  }
  // Whatever the curve does, it lies between flat and proportional.
  const double proportional = edge.time_us * std::exp2(doublings(edge.size, size));
  const bool has_line = behind != nullptr;
  Estimate estimate{.time_us = has_line ? continued(edge, *behind, std::max<Bytes>(size, 1))
                               : larger ? proportional
                                        : edge.time_us,
                    .beyond_sizes = true};
  (larger ? estimate.below : estimate.above) = edge;
  const double own = std::max(roughness(static_cast<double>(index), 0), edge.noise);
  if (has_line) {
    const double latency_share = continued(edge, *behind, 0) / edge.time_us;
    const double per_doubling = kErrorPerDoubling + kErrorBeforeKnee * latency_share;
    widen(estimate, own + (larger ? per_doubling * doublings(edge.size, size) : kErrorBelow));
  } else {
    estimate.low_us = std::min(edge.time_us, proportional) * std::exp(-own);
    estimate.high_us = std::max(edge.time_us, proportional) * std::exp(own);
  }
  return estimate;
}

Estimate Curve::at(Bytes size) const {
  if (size < knots_.front().size || size > knots_.back().size) return beyond(size);
  const std::ptrdiff_t index = std::ranges::lower_bound(knots_, size, {}, &Knot::size) - knots_.begin();
  const Knot& high = knots_[index];
  if (high.size == size) {
    Estimate estimate{.time_us = high.time_us, .below = high, .above = high};
    widen(estimate, std::max(roughness(static_cast<double>(index), 0), high.noise));
    return estimate;
  }
  const Knot& low = knots_[index - 1];
  const Between gap = cross_gap(knot(index - 2), low, high, knot(index + 1), size);
  Estimate estimate{.time_us = gap.time_us, .at_step = steps_between(low, high), .below = low, .above = high};
  const double rough = roughness(static_cast<double>(index) - 0.5, gap.reach);
  const double disagreement =
      estimate.at_step ? 0 : kDisagreementWeight * error_between(gap.most_us, gap.least_us);
  const double error = std::max({rough + disagreement, low.noise, high.noise});
  widen(estimate, error);
  // Either side's line may be the true one; where a step is known, one of them is.
  const double margin = estimate.at_step ? std::exp(error) : 1;
  estimate.low_us = std::min(estimate.low_us, gap.least_us / margin);
  estimate.high_us = std::max(estimate.high_us, gap.most_us * margin);
  return estimate;
}

}  // namespace collsight::predict
