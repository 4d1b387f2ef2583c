// A machine as a grid of ranks, such as pods, nodes and devices, and the tiers that groups of ranks cross.
#pragma once

#include <span>
#include <string>
#include <vector>

namespace collsight {

/// Dimensions run from the outermost, tier 0, to the innermost. Ranks fill the innermost first.
class Grid {
 public:
  explicit Grid(std::vector<int> shape);

  [[nodiscard]] const std::vector<int>& shape() const { return shape_; }
  [[nodiscard]] int tiers() const { return static_cast<int>(shape_.size()); }
  [[nodiscard]] int ranks() const { return span(0); }
  /// How many ranks share their coordinates above `tier`.
  [[nodiscard]] int span(int tier) const;

  /// The outermost dimension in which the members differ; the innermost if there is none.
  [[nodiscard]] int tier_of(std::span<const int> members) const;

  /// `count` ranks that cross `tier` and nothing outside it, in the block of rank `around`: its first ranks,
  /// or, if those would not reach the tier, half from each of its first two parts.
  [[nodiscard]] std::vector<int> group(int count, int tier, int around = 0) const;

  /// "48,8,2".
  [[nodiscard]] std::string text() const;

 private:
  void require_rank(int rank) const;

  std::vector<int> shape_;
};

}  // namespace collsight
