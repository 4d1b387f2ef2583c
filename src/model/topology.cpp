#include "model/topology.hpp"

#include <algorithm>
#include <cstdint>
#include <numeric>

#include "base/error.hpp"

namespace collsight {
namespace {

constexpr std::int64_t kLargestGrid = 1 << 24;

}  // namespace

Grid::Grid(std::vector<int> shape) : shape_(std::move(shape)) {
  if (shape_.empty()) throw Error("the grid has no dimension; give one such as 48,8,2");
  std::int64_t all = 1;
  for (const int length : shape_) {
    if (length < 1) throw Error("the grid {} has a dimension of {}; each must be at least 1", text(), length);
    all *= length;
    if (all > kLargestGrid) throw Error("the grid {} has more than {} ranks", text(), kLargestGrid);
  }
}

int Grid::span(int tier) const {
  return std::accumulate(shape_.begin() + tier, shape_.end(), 1, std::multiplies{});
}

int Grid::tier_of(std::span<const int> members) const {
  if (members.empty()) return tiers() - 1;
  const auto [lowest, highest] = std::minmax_element(members.begin(), members.end());
  require_rank(*lowest);
  require_rank(*highest);
  int tier = 0;
  while (tier + 1 < tiers() && *lowest / span(tier + 1) == *highest / span(tier + 1)) ++tier;
  return tier;
}

std::vector<int> Grid::group(int count, int tier, int around) const {
  require_rank(around);
  if (tier < 0 || tier >= tiers()) {
    throw Error("the grid {} has no tier {}; its tiers are 0 to {}", text(), tier, tiers() - 1);
  }
  if (count > span(tier)) {
    throw Error("a group of {} exceeds span size {} of tier {} in the grid {}", count, span(tier), tier,
                text());
  }
  const int part = span(tier + 1);
  const bool lone = count == 1 && tier == tiers() - 1;
  if (!lone && (count < 2 || part == span(tier))) {
    throw Error("a group of {} cannot cross tier {} of the grid {}", count, tier, text());
  }
  std::vector<int> members(static_cast<std::size_t>(count));
  const int first = around / span(tier) * span(tier);
  std::iota(members.begin(), members.end(), first);
  if (count <= part) std::iota(members.begin() + (count + 1) / 2, members.end(), first + part);
  return members;
}

std::string Grid::text() const {
  std::string text;
  for (const int length : shape_) text += fmt::format("{}{}", text.empty() ? "" : ",", length);
  return text;
}

void Grid::require_rank(int rank) const {
  if (rank < 0 || rank >= ranks()) {
    throw Error("rank {} is outside the grid {}, which holds {} ranks", rank, text(), ranks());
  }
}

}  // namespace collsight
