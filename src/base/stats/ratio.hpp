// How many times as large one set of positive samples is as another, and how sure that is.
#pragma once

#include <optional>
#include <span>

#include "base/stats/summary.hpp"

namespace collsight {

struct Ratio {
  double value = 1;
  std::optional<Interval> interval;  ///< None if a side has only one sample.
};

/// The median over all pairs of a sample of `top` and one of `bottom`, so a few stalls do not move it. The
/// interval assumes that samples are independent, and no distribution unless they are too few for that.
Ratio ratio_of(std::span<const double> top, std::span<const double> bottom, double confidence = 0.95);

/// The same for samples taken in pairs, such as interleaved ones: what both of a pair suffer cancels.
Ratio paired_ratio(std::span<const double> top, std::span<const double> bottom);

}  // namespace collsight
