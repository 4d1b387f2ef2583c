// Numbers as spreadsheets write them: 1,048,576 and 1.048.576, 25.1 and 25,1.
#pragma once

#include <optional>
#include <string_view>

namespace collsight {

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
