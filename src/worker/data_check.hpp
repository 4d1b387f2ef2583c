// Known input for collectives, and the check of their results against it.
#pragma once

#include "model/measurements.hpp"
#include "worker/backend.hpp"
#include "worker/pattern.hpp"

namespace collsight::bench {

class DataCheck {
 public:
  /// Fills the first `size` bytes of the backend's input, for float32 sums and copies.
  DataCheck(Backend& backend, Bytes size);

  /// Makes the first `size` bytes of the input buffer suit the call's type and reduction.
  void fill(const Call& call, Bytes size);

  /// Gives the call its input, and makes every bit of its output wrong, so that an earlier result cannot pass
  /// for the next.
  void clear(const Call& call);

  /// Compares every element of the call's output. On a rank that has no result, it must be as it was.
  WrongResult verify(const Call& call);

  /// Flips a bit in the first element that `verify` looks at.
  void spoil(const Call& call);

 private:
  Backend& backend_;
  Pattern pattern_;
  Bytes filled_ = 0;
  std::vector<std::byte> piece_;
};

}  // namespace collsight::bench
