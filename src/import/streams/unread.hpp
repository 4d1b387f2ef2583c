// Counts what a reader had to leave out, and remembers where the first few were.
#pragma once

#include "trace/import_note.hpp"

namespace collsight::imports {

struct Unread {
  static constexpr std::size_t kMostKept = 5;

  std::uint64_t count = 0;
  std::vector<UnreadRows> first;

  /// `line` is 0 where there is none.
  void add(std::string_view file, std::size_t line, std::string_view cause, std::uint64_t rows = 1) {
    count += rows;
    if (first.size() < kMostKept && rows > 0)
      first.push_back({std::string(file), line, std::string(cause), rows});
  }
};

}  // namespace collsight::imports
