// Names the host, rank or link that accounts for the slow pairs of a pairwise pass.
#pragma once

#include <vector>

#include "model/finding.hpp"
#include "model/pairs.hpp"

namespace collsight {

struct PairVerdict {
  bench::PairTimes times;
  std::array<double, 2> usual_us{};  ///< Within a host, and between hosts.
  std::vector<bool> slow;            ///< For each of the links.
  std::vector<Finding> findings;     ///< Hosts, then ranks, then links, each the slowest first.

  /// A link's speed over that of the usual link of its kind.
  [[nodiscard]] double share(const bench::PairTime& link) const {
    return usual_us[times.crosses_hosts(link) ? 1 : 0] / link.time_us;
  }
};

/// A link is slow if it is both.
struct Slowness {
  double share = 0;      ///< Under this share of the usual speed,
  double longer_us = 0;  ///< and this much longer than the usual time.
};

/// Lanes and ports fail by halves, so the share is between a half and one.
constexpr Slowness kSlowOnOwnGpus{0.7, 20};
/// Ranks that share CPUs or a GPU differ by more than that through their scheduling alone.
constexpr Slowness kSlowWhenSharing{0.4, 500};

PairVerdict judge_pairs(bench::PairTimes times, Slowness slowness);

}  // namespace collsight
