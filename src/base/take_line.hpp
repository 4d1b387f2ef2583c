// Goes through a long text line by line. A list of its lines could take sixteen times its size.
#pragma once

#include <algorithm>
#include <string_view>

namespace collsight {

/// Gives the first line, and removes it and its end from `text`.
inline std::string_view take_line(std::string_view& text, char end = '\n') {
  const std::string_view line = text.substr(0, text.find(end));
  text.remove_prefix(std::min(text.size(), line.size() + 1));
  return line;
}

}  // namespace collsight
