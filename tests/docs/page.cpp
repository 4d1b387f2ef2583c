#include "docs/page.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <sstream>

#include "base/files.hpp"
#include "base/text.hpp"
#include "support/shell.hpp"

namespace collsight::test {
namespace {

constexpr Bytes kLargestPage = Bytes{16} << 20U;

/// As GitHub makes it.
std::string anchor_of(std::string_view heading) {
  std::string anchor = lowered(trimmed(heading.substr(heading.find_first_not_of('#'))));
  std::ranges::replace(anchor, ' ', '-');
  std::erase_if(anchor,
                [](unsigned char each) { return std::isalnum(each) == 0 && each != '-' && each != '_'; });
  return anchor;
}

class Parser {
 public:
  void add(const std::string& place, const std::string& line) {
    if (line.starts_with("```")) {
      language_ = line.substr(3);
      in_block_ = !in_block_;
    } else if (in_block_) {
      add_in_block(place, line);
    } else {
      add_prose(place, line);
    }
  }

  [[nodiscard]] const Page& page() const { return page_; }

 private:
  void add_in_block(const std::string& place, const std::string& line) {
    // A block that names no language is output, unless it looks like shell.
    static const std::regex kShell(
        R"(^(collsight|export|mpirun|srun|torchrun) |^(build|scripts|tests|benchmarks)/)");
    static const std::regex kComment(R"((^|\s+)#.*)");
    if (language_.empty() && std::regex_search(line, kShell)) language_ = "sh";
    if (language_ != "sh" && language_ != "bash") return;
    continued_ += trimmed(std::regex_replace(line, kComment, ""));
    if (continued_.ends_with('\\')) {
      continued_.pop_back();
    } else if (!continued_.empty()) {
      page_.commands.push_back({place, std::exchange(continued_, "")});
      page_.code.push_back(page_.commands.back());
    }
  }

  void add_prose(const std::string& place, const std::string& line) {
    static const std::regex kCode("`([^`]+)`");
    static const std::regex kCall(R"(^[^#]*\bcollsight [a-z-])");
    static const std::regex kEscapedBar(R"(\\\|)");
    static const std::regex kLink(R"re((?:\]\(|src=")([^)"]+))re");
    static const std::regex kOption(R"((?:^| )(--[a-z][\w-]*))");
    if (line.starts_with('#')) add_anchor(anchor_of(line));
    for (const std::string& code : all_matches(line, kCode)) {
      page_.code.push_back({place, std::regex_replace(code, kEscapedBar, "|")});
      if (std::regex_search(code, kCall)) page_.commands.push_back(page_.code.back());
      if (!code.starts_with("--")) continue;
      for (const std::string& option : all_matches(code, kOption)) page_.options.push_back({place, option});
    }
    for (const std::string& target : all_matches(std::regex_replace(line, kCode, ""), kLink))
      page_.links.push_back({place, target});
  }

  void add_anchor(const std::string& anchor) {
    std::string numbered = anchor;
    for (int count = 1; !page_.anchors.insert(numbered).second; ++count)
      numbered = fmt::format("{}-{}", anchor, count);
  }

  Page page_;
  std::string language_;
  std::string continued_;
  bool in_block_ = false;
};

}  // namespace

std::vector<std::string> page_names() {
  std::vector<std::string> names{"README.md"};
  for (const auto& entry : std::filesystem::directory_iterator(source("docs"))) {
    if (entry.path().extension() == ".md") names.push_back("docs/" + entry.path().filename().string());
  }
  std::ranges::sort(names);
  return names;
}

Page parse_page(const std::string& name, const std::string& markdown) {
  Parser parser;
  std::istringstream lines(markdown);
  int number = 0;
  for (std::string line; std::getline(lines, line);) parser.add(fmt::format("{}:{}", name, ++number), line);
  return parser.page();
}

Page read_page(const std::string& name) { return parse_page(name, source_text(name)); }

std::string source_text(const std::string& relative) { return read_file(source(relative), kLargestPage); }

std::vector<std::string> all_matches(const std::string& text, const std::regex& pattern) {
  return {std::sregex_token_iterator(text.begin(), text.end(), pattern, 1), std::sregex_token_iterator()};
}

}  // namespace collsight::test
