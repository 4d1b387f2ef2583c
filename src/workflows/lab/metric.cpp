#include "workflows/lab/metric.hpp"

#include <algorithm>
#include <array>
#include <fstream>

#include "base/error.hpp"
#include "base/stats/summary.hpp"
#include "base/text.hpp"
#include "workflows/lab/row.hpp"

namespace collsight::lab {
namespace {

/// The C library makes a copy for each repeat, and takes memory by the square of the result.
constexpr double kLongestUnrolled = 5000;

/// The "]" that ends the set which opens at `at`. One that comes first, or ends a class, does not.
std::size_t end_of_set(std::string_view pattern, std::size_t at) {
  at += pattern.substr(at).starts_with("[^") ? 2 : 1;
  for (const std::size_t first = at; at < pattern.size() && (pattern[at] != ']' || at == first); ++at) {
    const std::string_view rest = pattern.substr(at);
    if (rest.starts_with("[:") || rest.starts_with("[.") || rest.starts_with("[="))
      at = std::min(pattern.find(std::string{rest[1], ']'}, at + 2), pattern.size()) + 1;
  }
  return at;
}

double unrolled_length(std::string_view pattern) {
  double length = 0;
  double before_atom = 0;
  std::vector<double> before_groups;
  for (std::size_t at = 0; at < pattern.size() && length <= kLongestUnrolled; ++at, ++length) {
    const char sign = pattern[at];
    if (sign == '+') {
      length += length - before_atom;
    } else if (sign == '{') {
      const std::size_t end = std::min(pattern.find('}', at), pattern.size());
      double repeats = 0;
      for (const std::string_view bound : split(pattern.substr(at + 1, end - at - 1), ','))
        repeats = std::max(repeats, as_number(bound).value_or(0));
      length += (length - before_atom) * repeats;
      at = end;
    } else if (sign == ')' && !before_groups.empty()) {
      before_atom = before_groups.back();
      before_groups.pop_back();
    } else if (sign != '*' && sign != '?') {
      before_atom = length;
      if (sign == '(') before_groups.push_back(length);
      at = sign == '[' ? end_of_set(pattern, at) : sign == '\\' ? at + 1 : at;
    }
  }
  return length;
}

}  // namespace

PrintedMetric::PrintedMetric(const std::string& pattern) {
  if (unrolled_length(pattern) > kLongestUnrolled) {
    throw Error("with its repeats written out, it passes the limit of {} characters", kLongestUnrolled);
  }
  if (pattern.find("\\d") != std::string::npos) throw Error("these patterns have no \\d; write [0-9]");
  if (const int problem = ::regcomp(&compiled_, pattern.c_str(), REG_EXTENDED); problem != 0) {
    std::array<char, 128> text{};
    ::regerror(problem, &compiled_, text.data(), text.size());
    throw Error("not a regular expression: {}", text.data());
  }
  if (compiled_.re_nsub > 0) return;
  ::regfree(&compiled_);
  throw Error("put the number in brackets, as in 'step ([0-9.]+) ms'");
}

PrintedMetric::~PrintedMetric() { ::regfree(&compiled_); }

std::optional<double> PrintedMetric::read(const std::filesystem::path& log) const {
  std::vector<double> values;
  std::ifstream file(log);
  for (std::string line; std::getline(file, line);) {
    // A progress bar ends its lines in a carriage return.
    for (const std::string_view piece : split(line, '\r')) {
      const std::string shown(piece);
      std::array<regmatch_t, 2> found{};
      if (::regexec(&compiled_, shown.c_str(), found.size(), found.data(), 0) != 0 || found[1].rm_so < 0)
        continue;
      const auto value = as_number(trimmed(piece.substr(found[1].rm_so, found[1].rm_eo - found[1].rm_so)));
      if (value) values.push_back(*value);
    }
  }
  return values.empty() ? std::nullopt : std::optional(median(std::move(values)));
}

}  // namespace collsight::lab
