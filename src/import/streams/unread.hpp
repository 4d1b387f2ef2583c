// Counts what a reader had to leave out, and remembers where the first few were.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace collsight::imports {

class Unread {
 public:
  /// `line` is 0 where there is none.
  void add(std::string_view file, std::size_t line, std::string_view cause, std::uint64_t count = 1);
  void add(const Unread& more);

  [[nodiscard]] std::uint64_t count() const { return count_; }
  /// "a.log:17, 19: the row is cut short; line 20: …; and 3 more".
  [[nodiscard]] std::string places() const;

 private:
  struct Example {
    std::string file;
    std::size_t line;
    std::string cause;
    std::uint64_t count;
  };
  std::uint64_t count_ = 0;
  std::vector<Example> first_;
};

/// "night.log:14".
std::string place_of(std::string_view file, std::size_t line);

}  // namespace collsight::imports
