#include "import/job_log/recent_output.hpp"

#include "import/streams/lines.hpp"

namespace collsight::imports {
namespace {

/// Beyond this, the amount of output decides anyway.
constexpr std::size_t kMostLinesCompared = 1000;

/// Its first letters. Numbers vary in width, so they must not move the cut.
std::string shape_of_output(std::string_view beginning) {
  constexpr std::size_t kLettersOfShape = 12;
  std::string shape;
  for (const char each : beginning) {
    if (is_letter(each) && shape.size() < kLettersOfShape) shape += each;
  }
  return shape;
}

}  // namespace

void RecentOutput::mark(int lines_needed) {
  shapes_.clear();
  for (const Beginning& each : last_) {
    if (each.length > 0) shapes_.insert(shape_of_output({each.letters.data(), each.length}));
  }
  marked_at_ = lines_;
  lines_needed_ = lines_needed;
}

bool RecentOutput::resumes_with(std::string_view line) {
  Beginning& own = last_.at(lines_++ % last_.size());
  own.length = line.copy(own.letters.data(), own.letters.size());
  if (shapes_.empty() || lines_ - marked_at_ > kMostLinesCompared ||
      !shapes_.contains(shape_of_output(line.substr(0, own.length))) || --lines_needed_ > 0)
    return false;
  shapes_.clear();
  return true;
}

}  // namespace collsight::imports
