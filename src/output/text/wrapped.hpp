// Paragraphs for the terminal.
#pragma once

#include <string>
#include <string_view>

namespace collsight {

/// `text`, made printable and broken at spaces. `first` begins its first line and `rest` the others.
std::string wrapped(std::string_view text, std::string_view first = "", std::string_view rest = "  ");

}  // namespace collsight
