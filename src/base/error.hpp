// The one error type of the programs. Its message gives the place, the cause and the way out.
#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <utility>

namespace collsight {

class Error : public std::runtime_error {
 public:
  template <class... Args>
  explicit Error(fmt::format_string<Args...> message, Args&&... args)
      : std::runtime_error(fmt::format(message, std::forward<Args>(args)...)) {}
};

}  // namespace collsight
