#include "output/html/frame.hpp"

#include <fmt/core.h>

#include "output/html/verdict.hpp"

namespace collsight::page {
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
{content}<noscript><section>The charts need JavaScript. Save this file and open it in a browser.</section></noscript>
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

}  // namespace

std::string framed(std::string_view title, std::string_view content, const Json& data,
                   std::string_view script) {
  return fmt::format(kPageFrame, fmt::arg("title", escaped(title)), fmt::arg("style", style()),
                     fmt::arg("content", content), fmt::arg("version", COLLSIGHT_VERSION),
                     fmt::arg("data", inside_script(data)), fmt::arg("script", script));
}

}  // namespace collsight::page
