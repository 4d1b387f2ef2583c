// How much a recording holds. Each level adds to the one before.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace collsight::format {

enum class Level : std::uint8_t { ops = 0, kernels = 1, steps = 2 };

constexpr std::string_view name(Level level) {
  constexpr std::array<std::string_view, 3> kNames{"ops", "kernels", "steps"};
  return kNames[static_cast<std::size_t>(level)];
}

constexpr std::optional<Level> level_named(std::string_view text) {
  for (const Level level : {Level::ops, Level::kernels, Level::steps}) {
    if (text == name(level)) return level;
  }
  return std::nullopt;
}

}  // namespace collsight::format
