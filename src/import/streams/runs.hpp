// Chooses among the runs in a user's files.
#pragma once

#include <string>

#include "base/error.hpp"
#include "base/text.hpp"

namespace collsight::imports {

/// The index of the run that --run names, among `count` in the order in which they ran. The last by default.
inline std::size_t chosen_run(const std::string& choice, std::size_t count) {
  const std::size_t back = choice.empty() ? 1 : to_number<std::size_t>(choice).value_or(0);
  if (back == 0 || back > count) {
    throw Error("--run {}: the files hold {}; give a number that counts back from the last, which is 1",
                printable(choice), counted(count, "run"));
  }
  return count - back;
}

}  // namespace collsight::imports
