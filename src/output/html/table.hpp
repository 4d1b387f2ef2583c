// Rows of text as a table on a page.
#pragma once

#include <fmt/core.h>

#include "output/html/verdict.hpp"
#include "output/text/columns.hpp"

namespace collsight::page {

/// The columns from `first_numeric` on are aligned as numbers.
inline std::string table_html(const TextRows& rows, std::size_t first_numeric = SIZE_MAX) {
  std::string html;
  for (const std::vector<std::string>& row : rows) {
    html += "<tr>";
    for (std::size_t at = 0; at < row.size(); ++at) {
      html += fmt::format("<{0}{1}>{2}</{0}>", &row == &rows.front() ? "th" : "td",
                          at >= first_numeric ? " class=\"number\"" : "", escaped(row[at]));
    }
    html += "</tr>\n";
  }
  return "<div class=\"table\"><table>\n" + html + "</table></div>\n";
}

}  // namespace collsight::page
