#include "output/report.hpp"

#include <fmt/core.h>

#include "output/report/assets.hpp"
#include "output/report/data.hpp"
#include "output/report/verdict.hpp"

namespace collsight {
namespace {

// The policy forbids every request, so the page stays offline whatever it holds.
constexpr std::string_view kPageFrame = R"html(<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src data:">
<link rel="icon" href="data:,">
<title>{title}</title>
<style>
{style}</style>
</head>
<body>
<header><h1>{title}</h1><nav aria-label="Sections"></nav></header>
<main>
{verdict}<noscript><section>The charts need JavaScript. Save this file and open it in a browser.</section></noscript>
</main>
<footer>Made by collsight {version}.</footer>
<script type="application/json" id="data">{data}</script>
<script>
"use strict";
{script}</script>
</body>
</html>
)html";

/// A "<" could end the script element, or begin a comment that hides its end.
std::string inside_script(const Json& data) {
  std::string safe;
  for (const char letter : json_line(data)) {
    if (letter == '<') {
      safe += "\\u003c";
    } else {
      safe += letter;
    }
  }
  return safe;
}

Json page_data(const Report& report) {
  const Trace no_trace;
  const Trace& trace = report.trace != nullptr ? *report.trace : no_trace;
  const Matches matches(trace);
  return {{"curves", report.measurements != nullptr ? page::curves_json(*report.measurements)
                                                    : page::curves_json(matches)},
          {"summary", report.diagnosis != nullptr ? page::summary_json(*report.diagnosis) : Json()},
          {"scenes", page::scenes_json(trace, matches, report.diagnosis)},
          {"settings", page::settings_json(trace, report.measurements)}};
}

}  // namespace

std::string html_report(const Report& report) {
  return fmt::format(kPageFrame, fmt::arg("title", page::escaped(report.title)),
                     fmt::arg("style", page::style()), fmt::arg("verdict", page::verdict_html(report)),
                     fmt::arg("version", COLLSIGHT_VERSION),
                     fmt::arg("data", inside_script(page_data(report))), fmt::arg("script", page::script()));
}

}  // namespace collsight
