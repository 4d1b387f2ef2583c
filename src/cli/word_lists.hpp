// Options whose values are lists, typed with commas or with blanks.
#pragma once

#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/text.hpp"
#include "cli/command.hpp"

namespace collsight::cli {

template <class Value, class Parse>
Option declare_list(Options& options, const std::string& names, std::vector<Value>& target, Parse parse,
                    const std::string& help) {
  const auto add = [&target, parse](const std::string& text) {
    const std::size_t before = target.size();
    for (const std::string_view part : split(text, ',')) {
      for (const std::string_view word : split(part, ' ')) {
        if (!word.empty()) target.push_back(parse(word));
      }
    }
    if (target.size() == before) throw Error("the list is empty");
  };
  return options.parsed(names, add, help).value_name("LIST");
}

inline int parse_whole_word(std::string_view word) {
  if (const std::optional<int> number = to_number<int>(word)) return *number;
  throw Error("\"{}\" is not a whole number", printable(word));
}

}  // namespace collsight::cli
