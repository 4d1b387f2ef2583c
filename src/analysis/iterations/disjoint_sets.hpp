// Sorts the numbers below a count into sets, by joining them in pairs.
#pragma once

#include <algorithm>
#include <numeric>
#include <vector>

namespace collsight {

class DisjointSets {
 public:
  explicit DisjointSets(std::size_t count) : above_(count) { std::iota(above_.begin(), above_.end(), 0); }

  /// The largest number in its set.
  std::size_t leader(std::size_t number) {
    while (above_[number] != number) number = above_[number] = above_[above_[number]];
    return number;
  }

  void join(std::size_t one, std::size_t other) {
    const auto [low, high] = std::minmax({leader(one), leader(other)});
    above_[low] = high;
  }

 private:
  std::vector<std::size_t> above_;
};

}  // namespace collsight
