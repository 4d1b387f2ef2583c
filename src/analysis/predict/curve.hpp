// One collective's time against its size, between and beyond the sizes that were measured.
#pragma once

#include <optional>
#include <vector>

#include "model/collective.hpp"

namespace collsight::predict {

struct Knot {
  Bytes size = 0;
  double time_us = 0;
  double noise = 0;  ///< How far another median of as many samples may lie, as the log of their ratio.
  Algorithm algorithm = Algorithm::unknown;
  Protocol protocol = Protocol::unknown;
};

struct Estimate {
  double time_us = 0;
  double low_us = 0;  ///< With `high_us`, where nine in ten new measurements would fall.
  double high_us = 0;
  bool beyond_sizes = false;
  bool at_step = false;       ///< The algorithm or protocol changes between `below` and `above`.
  std::optional<Knot> below;  ///< The nearest measured sizes; both are the size itself if it was measured.
  std::optional<Knot> above;
};

class Curve {
 public:
  /// At least one knot, by rising size.
  explicit Curve(std::vector<Knot> knots);

  [[nodiscard]] Estimate at(Bytes size) const;
  [[nodiscard]] const std::vector<Knot>& knots() const { return knots_; }
  /// The least time at any size.
  [[nodiscard]] double latency_us() const { return latency_us_; }

 private:
  [[nodiscard]] const Knot* knot(std::ptrdiff_t index) const;
  [[nodiscard]] double roughness(double place, double reach) const;
  [[nodiscard]] Estimate beyond(Bytes size) const;

  /// How far a knot lies from what its neighbours would have predicted, and how far away those are.
  struct Residual {
    double error = 0;
    double reach = 0;
  };

  std::vector<Knot> knots_;
  std::vector<std::optional<Residual>> residuals_;
  double latency_us_ = 0;
};

}  // namespace collsight::predict
