// A figure that a user's command prints, found by a regular expression.
#pragma once

#include <regex.h>

#include <filesystem>
#include <optional>
#include <string>

namespace collsight::lab {

class PrintedMetric {
 public:
  /// `pattern` is a POSIX extended expression, whose first group is the number.
  explicit PrintedMetric(const std::string& pattern);
  PrintedMetric(const PrintedMetric&) = delete;
  PrintedMetric& operator=(const PrintedMetric&) = delete;
  ~PrintedMetric();

  /// The median over the lines that have it.
  [[nodiscard]] std::optional<double> read(const std::filesystem::path& log) const;

 private:
  regex_t compiled_{};
};

}  // namespace collsight::lab
