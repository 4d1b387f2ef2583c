// A figure that a user's command prints, found by a regular expression.
#pragma once

#include <regex.h>

#include <filesystem>
#include <optional>
#include <string>

namespace collsight::lab {

class Metric {
 public:
  /// `pattern` is a POSIX extended expression, whose first group is the number.
  explicit Metric(const std::string& pattern);
  Metric(const Metric&) = delete;
  Metric& operator=(const Metric&) = delete;
  ~Metric();

  /// The median over the lines that have it.
  [[nodiscard]] std::optional<double> read(const std::filesystem::path& log) const;

 private:
  regex_t compiled_{};
};

}  // namespace collsight::lab
