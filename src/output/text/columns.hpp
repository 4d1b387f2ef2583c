// Tables for the terminal, with each column as wide as its longest cell.
#pragma once

#include <algorithm>

#include "base/text.hpp"

namespace collsight {

/// The first holds the headings.
using TextRows = std::vector<std::vector<std::string>>;

/// The columns from `first_numeric` on are aligned to the right.
inline std::string in_columns(const TextRows& rows, std::size_t first_numeric = SIZE_MAX) {
  const auto letters_in = [](std::string_view cell) -> std::size_t {
    return std::ranges::count_if(cell, [](char byte) { return (byte & 0xc0) != 0x80; });
  };
  std::vector<std::size_t> widths(rows.front().size());
  for (const std::vector<std::string>& row : rows) {
    for (std::size_t at = 0; at < row.size(); ++at) widths[at] = std::max(widths[at], letters_in(row[at]));
  }
  std::string text;
  for (const std::vector<std::string>& row : rows) {
    for (std::size_t at = 0; at < row.size(); ++at) {
      const std::string room(widths[at] - letters_in(row[at]), ' ');
      text += "  " + (at < first_numeric ? printable(row[at]) + room : room + printable(row[at]));
    }
    text.erase(text.find_last_not_of(' ') + 1) += '\n';
  }
  return text;
}

}  // namespace collsight
