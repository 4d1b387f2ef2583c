// A TOML file as plain values that know their lines. Only toml_tree.cpp sees toml++, which takes long to
// compile.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"

namespace collsight::lab {

/// Each accessor throws, with the file, the line and the key, unless the value is of its kind.
struct TomlNode {
  enum class ValueType : std::uint8_t { text, whole, real, flag, list, table, date };

  ValueType kind = ValueType::table;
  std::string place;               ///< "study.toml:14".
  std::string key;                 ///< In a list, the list's.
  std::string value;               ///< As text, unless it is a list or a table.
  std::vector<TomlNode> children;  ///< In the file's order.

  [[nodiscard]] Error error(std::string_view cause) const;

  [[nodiscard]] const std::string& text() const;
  /// Text, a number or a flag, as text.
  [[nodiscard]] const std::string& scalar() const;
  [[nodiscard]] bool flag() const;
  [[nodiscard]] int whole(int least, int most) const;
  [[nodiscard]] double real(double least, double most) const;
  /// The place of its text among `choices`.
  [[nodiscard]] std::size_t choice(std::initializer_list<std::string_view> choices) const;
  [[nodiscard]] const std::vector<TomlNode>& entries() const;
  /// A lone value counts as a list of one.
  [[nodiscard]] std::span<const TomlNode> items() const;
  /// A table's entry, or null.
  [[nodiscard]] const TomlNode* find(std::string_view name) const;
};

/// Letters, digits and underscores, with no digit first.
bool is_identifier(std::string_view text);

TomlNode parse_toml(std::string_view text, const std::string& file_name);

}  // namespace collsight::lab
