// How each of the docs' commands is tested, as commands.txt says.
#pragma once

#include <cstdint>
#include <regex>
#include <string>
#include <vector>

namespace collsight::test {

enum class Treatment : std::uint8_t { unlisted, run, parse, skip };

/// The exit status of a command's calls of collsight.
enum class Expected : std::uint8_t { zero, one, one_if_slow };

struct Treated {
  Treatment treatment = Treatment::unlisted;
  std::string command;  ///< Rewritten, if it is to be run.
  Expected status = Expected::zero;
};

class Account {
 public:
  /// `text` is in the form that commands.txt describes.
  explicit Account(const std::string& text);

  Treated treat(const std::string& command);

  /// The entries that no call of `treat` has needed.
  [[nodiscard]] std::vector<std::string> unused() const;

 private:
  struct Entry {
    std::string line;
    std::string verb;
    std::regex pattern;
    std::string replacement;
    bool used = false;
  };

  std::vector<Entry> entries_;
};

}  // namespace collsight::test
