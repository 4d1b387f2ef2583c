#include "base/spelling.hpp"

#include <algorithm>
#include <vector>

#include "base/text.hpp"

namespace collsight {
namespace {

/// With more slips than this, a short word is as near to any other.
constexpr std::size_t kLettersPerSlip = 3;
constexpr std::size_t kMostSlips = 2;

std::string without_dashes(std::string_view word) {
  return lowered(word.substr(std::min(word.find_first_not_of('-'), word.size())));
}

}  // namespace

std::size_t edits_between(std::string_view from, std::string_view to) {
  // By the lengths of the two words' beginnings.
  std::vector edits(from.size() + 1, std::vector<std::size_t>(to.size() + 1));
  for (std::size_t row = 0; row <= from.size(); ++row) {
    for (std::size_t column = 0; column <= to.size(); ++column) {
      std::size_t& least = edits[row][column] = std::max(row, column);
      if (row == 0 || column == 0) continue;
      least = std::min({edits[row - 1][column - 1] + (from[row - 1] == to[column - 1] ? 0 : 1),
                        edits[row - 1][column] + 1, edits[row][column - 1] + 1});
      if (row > 1 && column > 1 && from[row - 1] == to[column - 2] && from[row - 2] == to[column - 1])
        least = std::min(least, edits[row - 2][column - 2] + 1);
    }
  }
  return edits.back().back();
}

std::optional<std::string> meant_word(std::string_view typed, std::span<const std::string> known) {
  const std::string word = without_dashes(typed);
  if (word.empty() || known.empty()) return std::nullopt;
  const auto slips = [&word](const std::string& one) { return edits_between(word, without_dashes(one)); };
  const std::string& nearest = *std::ranges::min_element(known, {}, slips);
  if (slips(nearest) <=
      std::min(std::max(word.size(), without_dashes(nearest).size()) / kLettersPerSlip, kMostSlips))
    return nearest;

  const auto completes = [&word](const std::string& one) { return without_dashes(one).starts_with(word); };
  if (std::ranges::count_if(known, completes) != 1) return std::nullopt;
  return *std::ranges::find_if(known, completes);
}

}  // namespace collsight
