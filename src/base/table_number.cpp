#include "base/table_number.hpp"

#include <array>
#include <string>

#include "base/text.hpp"

namespace collsight {
namespace {

/// The length of the thousands separator that starts `text`, or 0.
std::size_t group_mark_length(std::string_view text, char decimal_mark) {
  const std::array<std::string_view, 6> marks = {
      decimal_mark == '.' ? "," : ".", " ", "'", "\u00a0", "\u202f", "\u2019"};
  for (const std::string_view mark : marks) {
    if (text.starts_with(mark)) return mark.size();
  }
  return 0;
}

std::string_view take_digits(std::string_view& text) {
  const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
  text.remove_prefix(digits.size());
  return digits;
}

}  // namespace

std::optional<double> number_with_mark(std::string_view text, char mark) {
  std::string plain;
  for (const std::string_view sign : {"+", "-", "\u2212"}) {
    if (!text.starts_with(sign)) continue;
    if (sign != "+") plain = "-";
    text.remove_prefix(sign.size());
    break;
  }
  const std::string_view lead = take_digits(text);
  if (lead.empty() && text.starts_with('-')) return std::nullopt;
  plain += lead;
  while (const std::size_t length = group_mark_length(text, mark)) {
    text.remove_prefix(length);
    const std::string_view group = take_digits(text);
    if (lead.empty() || lead.size() > 3 || lead[0] == '0' || group.size() != 3) return std::nullopt;
    plain += group;
  }
  if (text.starts_with(mark)) {
    plain += '.';
    text.remove_prefix(1);
  }
  return to_number<double>(plain.append(text));
}

void DecimalMarks::learn(std::string_view cell) {
  if (cell.find_first_of(".,") == std::string_view::npos) return;
  const bool with_point = number_with_mark(cell, '.').has_value();
  const bool with_comma = number_with_mark(cell, ',').has_value();
  point = point || (with_point && !with_comma);
  comma = comma || (with_comma && !with_point);
}

}  // namespace collsight
