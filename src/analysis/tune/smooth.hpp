// Lets neighbouring sizes correct each other's noise, as far as the values show that they lie on a curve.
#pragma once

#include <span>

namespace collsight::tune {

struct Smoothed {
  double value = 0;
  double variance = 0;
};

/// Replaces `values`, at the rising `places`, by a cubic smoothing spline. Its stiffness is the likeliest one
/// given their variances, so values that jump by more than their noise stay as they are.
void smooth(std::span<const double> places, std::span<Smoothed> values);

}  // namespace collsight::tune
