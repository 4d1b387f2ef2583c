// The bus bandwidth that hardware should reach at large sizes.
#pragma once

#include <variant>

#include "analysis/diagnose/speed/wiring.hpp"
#include "model/speeds.hpp"

namespace collsight {

struct Ceiling {
  double usual_gbps = 0;
  double least_gbps = 0;  ///< Of the poorest sound build that the wiring leaves possible.
  SpeedBasis basis{};
  std::string source;
  /// What the cards carry of rarer and still poorer builds. A speed that just fills them is no sign of a
  /// fault.
  std::vector<double> rare_builds_gbps;

  [[nodiscard]] bool fills_a_rare_build(double busbw_gbps) const;
};

/// Or the reason for which there is none. `rows` are those of the wiring's GPU.
std::variant<Ceiling, SpeedStanding> ceiling_of(const Wiring& wiring, Collective collective,
                                                std::span<const PublishedSpeed> rows);

}  // namespace collsight
