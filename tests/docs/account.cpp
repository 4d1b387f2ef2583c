#include "docs/account.hpp"

#include <sstream>

#include "base/error.hpp"

namespace collsight::test {

Account::Account(const std::string& text) {
  const std::regex form("(run|parse|skip|as|finds|timed) +(.+?)(?: => (.+))?");
  std::istringstream lines(text);
  bool has_reason = false;
  for (std::string line; std::getline(lines, line);) {
    if (line.empty() || line.starts_with('#')) {
      has_reason = !line.empty();
      continue;
    }
    std::smatch parts;
    if (!has_reason || !std::regex_match(line, parts, form) || parts[3].matched != (parts[1] == "as"))
      throw Error("commands.txt: \"{}\" is no entry, or has no comment above it with the reason", line);
    entries_.push_back({line, parts[1], std::regex(parts.str(2)), parts[3]});
  }
}

Treated Account::treat(const std::string& command) {
  static const std::regex kOwn(R"(^(\w+=\S+ )*collsight )");
  static const std::regex kAbsolutePath(R"([ =>"'][/~])");
  Treated treated{.command = command};
  for (Entry& entry : entries_) {
    if (!std::regex_search(treated.command, entry.pattern)) continue;
    entry.used = true;
    if (entry.verb == "run") return {Treatment::run, treated.command, treated.status};
    if (entry.verb == "parse") return {Treatment::parse, command};
    if (entry.verb == "skip") return {Treatment::skip, command};
    if (entry.verb == "finds") treated.status = Expected::one;
    if (entry.verb == "timed") treated.status = Expected::one_if_slow;
    if (entry.verb == "as")
      treated.command = std::regex_replace(treated.command, entry.pattern, entry.replacement);
  }
  if (std::regex_search(treated.command, kOwn) && !std::regex_search(treated.command, kAbsolutePath))
    treated.treatment = Treatment::run;
  return treated;
}

std::vector<std::string> Account::unused() const {
  std::vector<std::string> lines;
  for (const Entry& entry : entries_) {
    if (!entry.used) lines.push_back(entry.line);
  }
  return lines;
}

}  // namespace collsight::test
