// The one decision on whether output may hold escape codes.
#pragma once

#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <string_view>

namespace collsight {

/// Whether `stream` is a terminal that understands them, and its user has not declined them with NO_COLOR.
inline bool takes_escape_codes(std::FILE* stream) {
  const auto setting = [](const char* name) {
    const char* value = std::getenv(name);
    return std::string_view(value == nullptr ? "" : value);
  };
  return ::isatty(::fileno(stream)) != 0 && setting("NO_COLOR").empty() && !setting("TERM").empty() &&
         setting("TERM") != "dumb";
}

}  // namespace collsight
