#include "base/stats/line.hpp"

#include <utility>
#include <vector>

#include "base/stats/summary.hpp"
#include "base/transformed.hpp"

namespace collsight {

Line fit_line(std::span<const Point> points) {
  const std::size_t half = (points.size() + 1) / 2;
  std::vector<double> slopes;
  for (std::size_t i = 0; i + half < points.size(); ++i) {
    const double run = points[i + half].x - points[i].x;
    if (run > 0) slopes.push_back((points[i + half].y - points[i].y) / run);
  }
  const double slope = slopes.empty() ? 0 : median(std::move(slopes));
  return {median(transformed(points, [slope](Point point) { return point.y - slope * point.x; })), slope};
}

}  // namespace collsight
