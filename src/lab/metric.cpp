#include "lab/metric.hpp"

#include <algorithm>
#include <array>
#include <fstream>

#include "base/error.hpp"
#include "base/text.hpp"
#include "lab/row.hpp"
#include "stats/summary.hpp"

namespace collsight::lab {
namespace {

/// The C library makes a copy for each repeat, and takes memory by the square of the result.
constexpr double kLongestUnrolled = 5000;

/// An upper bound: a repeated group counts as if it were the whole pattern.
double unrolled_length(std::string_view pattern) {
  auto length = static_cast<double>(pattern.size());
  double copies = 1;
  for (std::size_t at = 1; at < pattern.size() && length <= kLongestUnrolled; ++at) {
    double repeats = pattern[at] == '+' ? 2 : 0;
    if (pattern[at] == '{') {
      for (const std::string_view bound : split(pattern.substr(at + 1, pattern.find('}', at) - at - 1), ','))
        repeats = std::max(repeats, 1 + as_number(bound).value_or(0));
    }
    if (repeats > 0 && std::string_view(")}+*?").find(pattern[at - 1]) != std::string_view::npos) {
      copies *= repeats;
    } else {
      length += repeats;
    }
  }
  return length * copies;
}

}  // namespace

Metric::Metric(const std::string& pattern) {
  if (unrolled_length(pattern) > kLongestUnrolled) {
    throw Error(
        "with its repeats written out, it may pass the limit of {} characters; use * in place of counts",
        kLongestUnrolled);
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

Metric::~Metric() { ::regfree(&compiled_); }

std::optional<double> Metric::read(const std::filesystem::path& log) const {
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
