// Which known word a mistyped one was meant to be.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace collsight {

/// How many letters must be added, dropped, changed or swapped with the next to turn one word into the other.
std::size_t edits_between(std::string_view from, std::string_view to);

/// The nearest of `known` if it is near, or else the only one that begins with `typed`. Case and leading
/// dashes do not count.
std::optional<std::string> meant_word(std::string_view typed, std::span<const std::string> known);

}  // namespace collsight
