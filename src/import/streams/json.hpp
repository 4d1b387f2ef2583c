// Reads JSON of any length in little memory. Only json.cpp sees simdjson, which takes long to compile.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>
#include <utility>

#include "base/input.hpp"
#include "import/streams/unread.hpp"

namespace collsight::imports {

/// Valid only during the call that it was given to. A missing value is like null.
class JsonValue {
 public:
  /// False for null.
  explicit operator bool() const { return element_[0] != 0; }
  JsonValue operator[](std::string_view key) const;

  /// Empty unless it is a text.
  [[nodiscard]] std::string_view text() const;
  /// These also read a number in a text.
  [[nodiscard]] std::optional<double> number() const;
  [[nodiscard]] std::optional<std::int64_t> integer() const;
  [[nodiscard]] bool is_true() const;
  /// A whole number from 0 to `most`.
  template <class Number>
  [[nodiscard]] std::optional<Number> up_to(Number most) const {
    const std::int64_t whole = integer().value_or(-1);
    return whole >= 0 && std::cmp_less_equal(whole, most) ? std::optional<Number>(whole) : std::nullopt;
  }

  void for_each_item(const std::function<void(JsonValue)>& visit) const;
  void for_each_member(const std::function<void(std::string_view, JsonValue)>& visit) const;

 private:
  friend struct JsonBridge;
  std::array<std::uintptr_t, 2> element_{};
};

/// No single value, apart from the long list, may be larger or deeper.
constexpr Bytes kLargestJsonValue = Bytes{64} << 20U;
constexpr std::size_t kDeepestJson = 64;

struct JsonVisitor {
  /// The key of the long list in the outermost object. With none, each outermost object is an item.
  std::string_view list;
  /// Gives why the item could not be read, or nothing. The items of an outermost list come here too.
  std::function<std::string_view(JsonValue)> item;
  /// The outermost object's other members.
  std::function<void(std::string_view key, JsonValue)> member;
  /// Whether a second long list is an error: it would be another rank's, in files that were joined.
  bool of_one_rank = false;
};

/// An item that is not valid JSON is counted and passed over. False if the input ends in the middle.
bool read_json(Input& input, const JsonVisitor& visitor, Unread& unread);

/// `text` from its first bracket, if only blanks, a code fence or comments come before that. Otherwise empty.
std::string_view json_start(std::string_view text);

/// Whether the input begins as JSON, and has one of these keys in its first mebibyte.
bool has_json_key(const Input& input, std::initializer_list<std::string_view> keys);

}  // namespace collsight::imports
