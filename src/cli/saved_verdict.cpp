#include "cli/saved_verdict.hpp"

#include <climits>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "output/json/json.hpp"

namespace collsight::cli {
namespace {

/// It lists every rank and link: a million links take about 110 MiB.
constexpr Bytes kLargestVerdict = Bytes{256} << 20U;

template <class Named>
Named saved_name(const Json& value, Named last) {
  const std::string text = value;
  for (int number = 0; number <= static_cast<int>(last); ++number) {
    if (name(static_cast<Named>(number)) == text) return static_cast<Named>(number);
  }
  throw Error(R"(unknown name "{}")", text);
}

int saved_count(const Json& value) {
  if (!value.is_number_unsigned() || value > INT_MAX) throw Error("a rank or a count is no whole number");
  return value;
}

Finding saved_finding(const Json& saved) {
  return {.cause = saved_name(saved.at("cause"), Cause::unstable),
          .rank = saved.at("rank").is_null() ? std::nullopt : std::optional(saved_count(saved.at("rank"))),
          .summary = saved.at("summary"),
          .evidence = saved.at("evidence"),
          .advice = saved.at("advice")};
}

}  // namespace

void restore_verdict(const std::filesystem::path& file, Diagnosis& diagnosis) {
  const std::string text = read_file(file, kLargestVerdict);
  try {
    const Json saved = parse_json(text);
    if (saved.at("schema") != json_document("check")["schema"]) throw Error("another schema");
    diagnosis.verdict = saved_name(saved.at("verdict"), Verdict::undecided);
    diagnosis.ranks = saved_count(saved.at("ranks"));
    diagnosis.notes = saved.at("notes");
    diagnosis.findings.clear();
    for (const Json& finding : saved.at("findings")) diagnosis.findings.push_back(saved_finding(finding));
  } catch (const std::exception& error) {
    throw Error(
        "{}: not a verdict that this version of check writes ({}); move it away, or give the recording's own "
        "folder",
        file.string(), printable(error.what()));
  }
}

}  // namespace collsight::cli
