// The two figures that sum up a collective's sweep.
#pragma once

#include <vector>

#include "model/measurements.hpp"

namespace collsight::check {

/// Both come from the median of a series.
struct Highlight {
  Collective collective{};
  Bytes smallest = 0;
  double latency_us = 0;  ///< At the smallest size.
  Bytes best = 0;
  double bus_gbps = 0;  ///< At the size where it is highest.
};

/// In the order in which the collectives first ran.
std::vector<Highlight> highlights_of(const Measurements& measurements);

}  // namespace collsight::check
