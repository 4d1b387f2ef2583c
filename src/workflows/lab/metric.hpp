// A figure that a user's command prints, found by a regular expression.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>

namespace re2 {
class RE2;
}

namespace collsight::lab {

class PrintedMetric {
 public:
  /// `pattern` is a POSIX extended expression, whose first group is the number.
  explicit PrintedMetric(const std::string& pattern);

  /// The median over the lines that have it.
  [[nodiscard]] std::optional<double> read(const std::filesystem::path& log) const;

 private:
  std::shared_ptr<const re2::RE2> pattern_;
};

}  // namespace collsight::lab
