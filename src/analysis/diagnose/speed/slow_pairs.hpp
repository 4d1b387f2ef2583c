// Names the host, card, rank or link that accounts for the slow pairs of a pairwise pass.
#pragma once

#include <vector>

#include "model/finding.hpp"
#include "model/measurements.hpp"
#include "model/pairs.hpp"

namespace collsight {

struct JudgedLink {
  LinkPath path{};
  double usual_us = 0;  ///< Of its kind.
  bool slow = false;
};

struct PairVerdict {
  bench::PairTimes times;
  std::vector<JudgedLink> links;  ///< For each of the links of `times`.
  std::vector<Finding> findings;  ///< Hosts, then cards and ranks, then links.
  std::vector<Note> doubts;

  /// A link's speed over that of the usual link of its kind.
  [[nodiscard]] double share(std::size_t link) const {
    return links[link].usual_us / times.links[link].time_us;
  }
};

/// A link is slow if it is both.
struct Slowness {
  double share = 0;      ///< Under this share of the usual speed,
  double longer_us = 0;  ///< and this much longer than the usual time.
  double gap = 0;        ///< Times that differ by less than this factor are no sign of different wires.
};

/// Lanes and ports fail by halves, so the share is between a half and one.
constexpr Slowness kSlowOnOwnGpus{0.7, 20, bench::kLeastStepBetweenWires};
/// Ranks that share CPUs or a GPU differ by more than that through their scheduling alone.
constexpr Slowness kSlowWhenSharing{0.4, 500, bench::kLeastStepWhenSharing};

/// `run` gives the ranks' hardware and NCCL's settings, as far as it has them.
PairVerdict judge_pairs(bench::PairTimes times, Slowness slowness, const Measurements& run = {});

}  // namespace collsight
