// Input whose reduction is exact in every data type, whatever the order and the number of ranks, so that a
// result is right only if every bit is.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "worker/call.hpp"

namespace collsight::bench {

class Pattern {
 public:
  /// Input repeats, so that filling and comparing run at the speed of memory. The period is prime: libraries
  /// move data in powers of two, and a piece in the wrong place does not land on its like.
  static constexpr std::uint64_t kPeriod = 4099;

  Pattern(const Call& call, int ranks);

  /// Whether `call` takes the same input.
  [[nodiscard]] bool suits(const Call& call) const;

  /// `count` elements from `first` on, or one period if that is less, of a rank's input or, with no rank, of
  /// the reduction of all.
  std::vector<std::byte> elements(std::optional<int> rank, std::uint64_t first, std::uint64_t count);

 private:
  [[nodiscard]] double input(int rank, std::uint64_t index) const;
  [[nodiscard]] double reduced(std::uint64_t index) const;

  DataType type_;
  Reduction reduction_;  ///< Unknown for any bits at all.
  int ranks_;
  std::vector<double> results_;  ///< As much of one period as was needed so far.
};

}  // namespace collsight::bench
