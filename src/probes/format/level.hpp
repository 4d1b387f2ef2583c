// How much a recording holds. Each level adds to the one before.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace collsight::format {

enum class Level : std::uint8_t { ops, launches, kernels, steps };

constexpr Level kDefaultLevel = Level::launches;
constexpr std::array<std::string_view, 4> kLevelNames{"ops", "launches", "kernels", "steps"};

constexpr std::string_view name(Level level) { return kLevelNames[static_cast<std::size_t>(level)]; }

constexpr std::optional<Level> level_named(std::string_view text) {
  for (const Level level : {Level::ops, Level::launches, Level::kernels, Level::steps}) {
    if (text == name(level)) return level;
  }
  return std::nullopt;
}

}  // namespace collsight::format
