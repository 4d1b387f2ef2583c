// The fields that a part's runs will yield, so that a table or a check can be refused before they run.
#pragma once

#include <set>
#include <string>
#include <string_view>

namespace collsight::lab {

struct TomlNode;
struct StudyPart;

class KnownFields {
 public:
  explicit KnownFields(const StudyPart& part);

  /// Whether only the rows of looks at threads have it.
  static bool is_of_threads(std::string_view name);

  [[nodiscard]] bool has(std::string_view name) const { return measured_.contains(name); }
  [[nodiscard]] bool has_for_threads(std::string_view name) const { return of_threads_.contains(name); }

  /// Throws at `node`, with the fields that there are, unless there is this one.
  void require(const TomlNode& node, std::string_view name, bool of_threads = false) const;

 private:
  std::set<std::string, std::less<>> measured_;
  std::set<std::string, std::less<>> of_threads_;
};

}  // namespace collsight::lab
