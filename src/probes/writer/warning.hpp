// The one way in which code inside a user's job speaks.
#pragma once

#include <string_view>

namespace collsight::record {

/// Writes "collsight: MESSAGE" to stderr, unless this library has already warned of `topic`.
void warn_once(std::string_view topic, std::string_view message) noexcept;

}  // namespace collsight::record
