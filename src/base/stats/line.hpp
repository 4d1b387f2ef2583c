// A straight line through points, of which some may be far off.
#pragma once

#include <span>

namespace collsight {

struct Point {
  double x = 0;
  double y = 0;
};

struct Line {
  double intercept = 0;
  double slope = 0;

  [[nodiscard]] double at(double x) const { return intercept + slope * x; }
};

/// The median of the slopes between points half the range apart, and the median offset from it. `points`
/// are in order of x, and there is at least one.
Line fit_line(std::span<const Point> points);

}  // namespace collsight
