// The two figures that sum up a collective's sweep.
#pragma once

#include <vector>

#include "model/measurements.hpp"

namespace collsight {

/// Both come from the median of a series.
struct Highlight {
  Collective collective{};
  int ranks = 0;  ///< If 0, the bandwidth is the algorithm's.
  Bytes smallest = 0;
  double latency_us = 0;  ///< At the smallest size.
  Bytes best = 0;
  double bus_gbps = 0;  ///< At the size where it is highest.
};

/// One for each collective and number of ranks, in the order in which they first ran.
std::vector<Highlight> highlights_of(const Measurements& measurements);

}  // namespace collsight
