// How far one case's two sides could differ with nothing changed. All is in logarithms of time.
#pragma once

#include "analysis/compare/cases.hpp"

namespace collsight::compare {

/// What one case shows of its own noise.
struct Scatter {
  std::array<double, 2> centre{};
  std::array<std::size_t, 2> runs{};
  bool known = false;       ///< Whether a side has several runs, or each has several samples.
  double sampling = 0;      ///< The standard error of the difference, from the samples within runs.
  double of_a_sample = 0;   ///< A single sample's deviation within its run.
  double run_range = 0;     ///< From the fastest run to the slowest, on the side where that is further.
  double between_runs = 0;  ///< The 95% reach of the difference, from the runs alone.

  [[nodiscard]] double shift() const { return centre[1] - centre[0]; }
};

Scatter scatter_of(const SamplePair& one);

/// What all the cases show together.
class Noise {
 public:
  explicit Noise(std::span<const std::vector<Scatter>> curves);

  /// For each size of a curve, were it the only one to change.
  [[nodiscard]] std::vector<double> of_each(std::span<const Scatter> curve) const;
  /// For a shift that these neighbouring sizes have in common.
  [[nodiscard]] double of_all(std::span<const Scatter> sizes) const;

 private:
  double reach_ = 0;        ///< In standard errors, so that no case of all exceeds it by chance.
  double curve_reach_ = 0;  ///< The same among the curves.
  double worst_of_many_ = 0;
  double of_a_sample_ = 0;
};

}  // namespace collsight::compare
