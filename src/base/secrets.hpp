// Which environment variables have a value that must not be stored. Inline, as the probes cannot link base.
#pragma once

#include <algorithm>
#include <array>
#include <cctype>
#include <string>
#include <string_view>

namespace collsight {

/// Whether one word of a name, in capitals, suggests a secret.
inline bool is_secret_word(std::string_view word) {
  constexpr std::array kParts{"TOKEN", "SECRET", "PASSW", "PASSPHRASE", "CREDENTIAL", "AUTH", "COOKIE"};
  constexpr std::array kWholes{"PASS", "PWD", "PSK", "CRED", "CREDS", "JWT", "BEARER"};
  // InfiniBand's partition and queue keys are addresses, as in NCCL_IB_PKEY.
  if (word == "PKEY" || word == "QKEY") return false;
  return word.ends_with("KEY") || word.ends_with("KEYS") || std::ranges::count(kWholes, word) > 0 ||
         std::ranges::any_of(kParts, [word](const char* part) { return word.find(part) != word.npos; });
}

inline bool suggests_secret(std::string_view name) {
  std::string word;
  for (const unsigned char letter : std::string(name) + '_') {
    if (std::isalpha(letter) != 0) {
      word += static_cast<char>(std::toupper(letter));
    } else if (is_secret_word(word)) {
      return true;
    } else {
      word.clear();
    }
  }
  return false;
}

/// What to store for a variable. All secrets become one text, so that they never count as differing.
inline std::string storable_value(std::string_view name, std::string_view value) {
  return std::string(suggests_secret(name) ? "(hidden)" : value);
}

}  // namespace collsight
