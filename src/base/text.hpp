// Small operations on text.
#pragma once

#include <charconv>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace collsight {

std::string_view trimmed(std::string_view text);
std::string lowered(std::string_view text);
std::vector<std::string_view> split(std::string_view text, char separator);
std::string joined(std::span<const std::string> parts, std::string_view separator);

/// `text` as valid UTF-8 with no control character, so that it cannot steer a terminal or add a line.
std::string printable(std::string_view text);

/// "1 rank", "3 ranks".
std::string counted(std::size_t count, std::string_view noun);

/// "0-3, 7" for sorted numbers; a long list ends in an ellipsis.
std::string show_ranges(std::span<const int> numbers);

/// The number that is all of `text`, if it is one.
template <class Number>
std::optional<Number> to_number(std::string_view text) {
  Number value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return value;
}

}  // namespace collsight
