// Python's pickle, read as data only: numbers, texts, lists, tuples and dictionaries. Nothing in it is ever
// run, and a pickle that names a class or a function is refused.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace collsight::imports {

class Pickle;

/// Has the functions of `JsonValue`, so that one reader serves both.
class PickleValue {
 public:
  PickleValue(const Pickle* pickle, std::uint32_t node) : pickle_(pickle), node_(node) {}

  explicit operator bool() const { return node_ != 0; }
  PickleValue operator[](std::string_view key) const;

  [[nodiscard]] std::string_view text() const;
  [[nodiscard]] std::optional<double> number() const;
  [[nodiscard]] std::optional<std::int64_t> integer() const;
  [[nodiscard]] bool is_true() const { return integer().value_or(0) != 0; }

  void for_each_item(const std::function<void(PickleValue)>& visit) const;
  void for_each_member(const std::function<void(std::string_view, PickleValue)>& visit) const;

 private:
  const Pickle* pickle_ = nullptr;
  std::uint32_t node_ = 0;
};

class Pickle {
 public:
  static constexpr std::size_t kMostValues = std::size_t{1} << 23U;
  /// A pickle can refer to one list many times over. Walking it may take this many steps for each of its
  /// bytes.
  static constexpr std::size_t kMostStepsPerByte = 256;

  /// `name` is for messages.
  Pickle(std::string bytes, std::string name);
  Pickle(const Pickle&) = delete;
  Pickle& operator=(const Pickle&) = delete;

  [[nodiscard]] PickleValue root() const { return {this, root_}; }

 private:
  friend class PickleValue;
  class Loader;
  enum class NodeKind : std::uint8_t { none, whole, real, text, list, dictionary };
  struct PickleNode {
    NodeKind kind = NodeKind::none;
    std::int64_t whole = 0;  ///< Or the bits of a real.
    std::string_view text;
    std::vector<std::uint32_t> items;  ///< A dictionary's keys and values take turns.
  };

  /// Counts the steps of walking it.
  [[nodiscard]] const PickleNode& visit(std::uint32_t node) const;

  std::string bytes_;
  std::string name_;
  std::vector<PickleNode> nodes_{1};  ///< The first is None.
  std::uint32_t root_ = 0;
  mutable std::size_t steps_ = 0;
};

}  // namespace collsight::imports
