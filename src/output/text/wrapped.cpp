// Paragraphs for the terminal.
#include "base/text.hpp"
#include "output/text/phrases.hpp"

namespace collsight {

std::string wrapped(std::string_view text, std::string_view first, std::string_view rest) {
  constexpr std::size_t kWidth = 110;
  const std::string safe = printable(text);
  std::string lines(first);
  std::size_t line_start = 0;
  std::string_view gap;
  for (const std::string_view word : split(safe, ' ')) {
    if (!gap.empty() && lines.size() - line_start + 1 + word.size() > kWidth) {
      lines += '\n';
      line_start = lines.size();
      gap = rest;
    }
    lines.append(gap).append(word);
    gap = " ";
  }
  return lines + '\n';
}

}  // namespace collsight
