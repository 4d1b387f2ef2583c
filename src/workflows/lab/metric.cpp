// A figure that a user's command prints, found by a regular expression.
#include <re2/re2.h>

#include <fstream>

#include "base/error.hpp"
#include "base/stats/summary.hpp"
#include "base/text.hpp"
#include "workflows/lab/command_run.hpp"
#include "workflows/lab/row.hpp"

namespace collsight::lab {

std::optional<double> read_metric(const std::string& pattern, const std::filesystem::path& log) {
  // A log need not be UTF-8, so patterns match bytes.
  RE2::Options options(RE2::POSIX);
  options.set_encoding(RE2::Options::EncodingLatin1);
  options.set_perl_classes(true);
  options.set_word_boundary(true);
  options.set_log_errors(false);
  const RE2 compiled(pattern, options);
  if (!compiled.ok()) throw Error("not a regular expression: {:.200}", printable(compiled.error()));
  // RE2 takes these of grep's for plain text, and would find nothing after a long run.
  if (RE2::PartialMatch(pattern, R"((^|[^\\])(\\\\)*(\\[<>]|\{,\d+\}))"))
    throw Error(R"(write \b for \< and \>, and {{0,N}} for {{,N}})");
  if (compiled.NumberOfCapturingGroups() == 0)
    throw Error("put the number in brackets, as in 'step ([0-9.]+) ms'");

  std::vector<double> values;
  std::ifstream file(log);
  for (std::string line; std::getline(file, line);) {
    // A progress bar ends its lines in a carriage return.
    for (const std::string_view piece : split(line, '\r')) {
      std::string number;
      if (!RE2::PartialMatch({piece.data(), piece.size()}, compiled, &number)) continue;
      const std::optional<double> value = as_number(trimmed(number));
      if (value) values.push_back(*value);
    }
  }
  return values.empty() ? std::nullopt : std::optional(median(std::move(values)));
}

}  // namespace collsight::lab
