// An algorithm, a protocol and channels in words, which leave out what is unknown.
#pragma once

#include "base/text.hpp"
#include "model/collective.hpp"

namespace collsight {

std::string name_if_known(auto value) {
  return value == decltype(value)::unknown ? "" : std::string(name(value));
}

inline std::string known_words(std::vector<std::string> words) {
  std::erase(words, "");
  return joined(words, ", ");
}

/// "ring, simple, 2 channels", of a series or the like.
std::string choice_words(const auto& choice) {
  return known_words({name_if_known(choice.algorithm), name_if_known(choice.protocol),
                      choice.channels ? counted(*choice.channels, "channel") : ""});
}

}  // namespace collsight
