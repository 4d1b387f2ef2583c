// Words that are safe as they are, in a name or in a shell.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>

namespace collsight {

/// Whether `text` is not empty, and has only letters, digits and `marks`.
inline bool is_plain_word(std::string_view text, std::string_view marks) {
  return !text.empty() && std::all_of(text.begin(), text.end(), [marks](char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0 || marks.find(letter) != std::string::npos;
  });
}

/// `word`, in quotes if a shell needs them.
inline std::string pasteable(const std::string& word) {
  if (is_plain_word(word, "-_=./,:+%@")) return word;
  std::string quoted = "'";
  for (const char letter : word) quoted += letter == '\'' ? std::string(R"('\'')") : std::string(1, letter);
  return quoted + "'";
}

}  // namespace collsight
