// What a page of Markdown shows and refers to.
#pragma once

#include <regex>
#include <set>
#include <string>
#include <vector>

namespace collsight::test {

struct Excerpt {
  std::string place;  ///< "docs/why.md:12".
  std::string text;
};

struct Page {
  std::set<std::string> anchors;
  std::vector<Excerpt> links;     ///< Their targets.
  std::vector<Excerpt> commands;  ///< Lines of shell without their comments, and inline calls of collsight.
  std::vector<Excerpt> code;      ///< Those, and all other inline code.
  std::vector<Excerpt> options;   ///< The long ones in inline code that begins with one.
};

/// README.md and the pages of docs/, relative to the checkout.
std::vector<std::string> page_names();

Page parse_page(const std::string& name, const std::string& markdown);
Page read_page(const std::string& name);

/// Of a file in the checkout.
std::string source_text(const std::string& relative);

/// The first group of each match.
std::vector<std::string> all_matches(const std::string& text, const std::regex& pattern);

}  // namespace collsight::test
