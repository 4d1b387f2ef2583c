// Numbers as spreadsheets write them: 1,048,576 and 1.048.576, 25.1 and 25,1.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace collsight {

/// Up to 18 digits, with or without a minus sign: nearly every integer cell, so it is inline.
inline std::optional<std::int64_t> plain_integer(std::string_view text) {
  const bool negative = text.starts_with('-');
  if (negative) text.remove_prefix(1);
  if (text.empty() || text.size() > 18) return std::nullopt;
  std::int64_t value = 0;
  for (const char digit : text) {
    if (digit < '0' || digit > '9') return std::nullopt;
    value = value * 10 + (digit - '0');
  }
  return negative ? -value : value;
}

/// `text` as a number whose decimal mark is `mark`. The other mark, blanks or apostrophes may set off
/// thousands, in groups of three.
std::optional<double> number_with_mark(std::string_view text, char mark);

/// The decimal marks that some cells have shown beyond doubt.
struct DecimalMarks {
  bool point = false;
  bool comma = false;

  void learn(std::string_view cell);
  [[nodiscard]] bool decided() const { return point != comma; }
};

}  // namespace collsight
