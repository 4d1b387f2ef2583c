// Tells whether a job's usual output goes on after an error, or only its launcher's or scheduler's does.
#pragma once

#include <array>
#include <set>
#include <string>
#include <string_view>

namespace collsight::imports {

class RecentOutput {
 public:
  /// From here on, lines are held against the last ones so far.
  void mark(int lines_needed);
  /// True once enough lines since the mark differ from those before it only in their numbers.
  bool resumes_with(std::string_view line);

 private:
  /// A job's progress has few kinds of line, which differ early on. Nearly all lines pass through here, so
  /// they are only copied.
  struct Beginning {
    std::array<char, 48> letters{};
    std::size_t length = 0;
  };
  std::array<Beginning, 8> last_{};
  std::size_t lines_ = 0;
  std::set<std::string> shapes_;  ///< Empty without a mark.
  std::size_t marked_at_ = 0;
  int lines_needed_ = 0;
};

}  // namespace collsight::imports
