// What a communicator is for in a parallel job.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace collsight {

enum class Role : std::uint8_t { data, tensor, pipeline, expert, context, unknown };

constexpr std::array<std::string_view, 6> kRoleNames{"data",   "tensor",  "pipeline",
                                                     "expert", "context", "other"};

inline std::string_view name(Role role) { return kRoleNames.at(static_cast<std::size_t>(role)); }

}  // namespace collsight
