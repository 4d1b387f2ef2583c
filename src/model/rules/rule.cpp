#include "model/rules/rule.hpp"

#include <array>

namespace collsight::rules {
namespace {

constexpr std::array<std::string_view, kCollectives> kCollectiveWords{"broadcast", "reduce", "allgather",
                                                                      "reducescatter", "allreduce"};
constexpr std::array<std::string_view, kAlgorithms> kAlgorithmWords{
    "tree", "ring", "collnet_direct", "collnet_chain", "nvls", "nvls_tree", "pat"};
constexpr std::array<std::string_view, kProtocols> kProtocolWords{"ll", "ll128", "simple"};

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

template <>
std::span<const std::string_view> words<Collective>() {
  return kCollectiveWords;
}
template <>
std::span<const std::string_view> words<Algorithm>() {
  return kAlgorithmWords;
}
template <>
std::span<const std::string_view> words<Protocol>() {
  return kProtocolWords;
}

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

std::string unknown_word(std::string_view kind, std::string_view text,
                         std::span<const std::string_view> known) {
  std::string message = "unknown " + std::string(kind) + " " + quoted_field(text) + "; expected ";
  for (std::size_t at = 0; at < known.size(); ++at) {
    if (at > 0) message += at + 1 < known.size() ? ", " : " or ";
    message += known[at];
  }
  return message;
}

std::string show_choice(Choice choice) {
  if (choice.is_default()) return "default";
  std::string text = std::string(word(choice.algorithm)) + "/" + std::string(word(choice.protocol));
  if (choice.channels <= 0) return text;
  return text + ", " + std::to_string(choice.channels) + (choice.channels == 1 ? " channel" : " channels");
}

}  // namespace collsight::rules
