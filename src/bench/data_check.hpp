// Known input for collectives, and the check of their results against it.
#pragma once

#include "bench/backend.hpp"
#include "model/measurements.hpp"

namespace collsight::bench {

/// Input is float32: small whole numbers that differ by rank and place, so that every sum is exact whatever
/// its order. None is 0.
class DataCheck {
 public:
  /// Fills the first `size` bytes of the backend's input, which serve every call up to that size.
  DataCheck(Backend& backend, Bytes size);

  /// Overwrites the call's output, so that an earlier result cannot pass for the next.
  void clear(const Call& call);

  /// Compares every element of the call's output.
  WrongResult verify(const Call& call);

 private:
  Backend& backend_;
  std::vector<float> sums_;  ///< One period of the sum over ranks.
  std::vector<float> piece_;
};

}  // namespace collsight::bench
