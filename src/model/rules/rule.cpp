#include "model/rules/rule.hpp"

namespace collsight::rules {
namespace {

constexpr std::size_t kLongestQuoted = 40;

/// Takes the next letter of `text`, in lower case; -1 at its end.
int take_letter(std::string_view& text) {
  while (!text.empty()) {
    const auto letter = static_cast<unsigned char>(text.front());
    text.remove_prefix(1);
    if (letter >= 'A' && letter <= 'Z') return letter - 'A' + 'a';
    if (letter != '_' && letter != '-' && letter != ' ') return letter;
  }
  return -1;
}

}  // namespace

bool same_word(std::string_view one, std::string_view other) {
  for (;;) {
    const int letter = take_letter(one);
    if (letter != take_letter(other)) return false;
    if (letter < 0) return true;
  }
}

std::string quoted_field(std::string_view text) {
  std::string safe = "\"";
  for (const char letter : text.substr(0, kLongestQuoted))
    safe += letter >= ' ' && letter <= '~' ? letter : '?';
  return safe + (text.size() > kLongestQuoted ? "...\"" : "\"");
}

std::string show_choice(Choice choice) {
  if (choice.is_default()) return "default";
  std::string text = std::string(word(choice.algorithm)) + "/" + std::string(word(choice.protocol));
  if (choice.channels <= 0) return text;
  return text + ", " + std::to_string(choice.channels) + (choice.channels == 1 ? " channel" : " channels");
}

}  // namespace collsight::rules
