#include "output/html/report.hpp"

#include <fmt/core.h>

#include "base/transformed.hpp"
#include "output/html/frame.hpp"
#include "output/html/table.hpp"
#include "output/json/commands.hpp"
#include "output/text/lab.hpp"

namespace collsight {
namespace {

using page::escaped;
using page::table_html;

/// Longer tables are for their CSV files.
constexpr std::size_t kMostRowsOnLabPage = 500;

std::string lab_lead_html(const std::string& text) {
  return text.empty() ? "" : "<p class=\"lead\">" + escaped(in_one_line(text)) + "</p>\n";
}

std::string lab_verdict_html(const lab::Results& results) {
  const bool broken =
      std::ranges::count(results.checks, lab::Status::fail, &lab::AcceptanceResult::status) > 0;
  std::string html = fmt::format("<section id=\"verdict\" class=\"{}\"><h2>{}</h2>\n<p>{}</p>\n{}",
                                 broken               ? "findings"
                                 : results.accepted() ? "healthy"
                                                      : "undecided",
                                 escaped(lab_verdict(results)), escaped(lab_setting(results)),
                                 lab_lead_html(results.study->about));
  for (const lab::FailedRun& run : results.failures)
    html += "<p class=\"advice\">" + escaped(failure_text(run)) + "</p>\n";
  if (!results.checks.empty()) html += table_html(check_rows(results));
  return html + "</section>\n";
}

/// A file's name is plain, and so safe in an attribute.
std::string lab_file_html(const lab::StudyTable& table, bool open) {
  TextRows rows{table.headings};
  std::copy_n(table.rows.begin(), std::min(table.rows.size(), kMostRowsOnLabPage), std::back_inserter(rows));
  return fmt::format(
      "<details{0}><summary>{1}</summary>\n{2}<p class=\"aside\">{3} of {4} rows. <a href=\"{1}\">The "
      "file</a></p></details>\n",
      open ? " open" : "", table.file, table_html(rows), rows.size() - 1, table.rows.size());
}

std::string lab_part_html(const lab::PartResults& results) {
  const lab::StudyPart& part = *results.part;
  std::string html = fmt::format("<section id=\"part-{}\"><h2>{}</h2>\n{}", part.name, escaped(part.title),
                                 lab_lead_html(part.about));
  const bool compares = part.cases.size() > 1;
  if (results.effects.empty()) {
    html += "<p>None of its runs has ended well.</p>\n";
  } else if (compares) {
    html += "<div class=\"pair\">" + table_html(effect_rows(results, LabDigits::rounded), 1) + "</div>\n";
    if (results.effects.front().size) {
      html +=
          "<p class=\"aside\">A run's cycles share its processes and sockets, so the ratios and intervals "
          "rest on each run's median.</p>\n";
    }
  }
  for (const lab::StudyTable& table : results.tables) {
    if (!table.rows.empty())
      html += lab_file_html(table, !compares && (table.groups || table.rows.size() == 1));
  }
  return html + "</section>\n";
}

}  // namespace

std::string lab_report(const lab::Results& results) {
  std::string html = lab_verdict_html(results);
  for (const lab::PartResults& part : results.parts) html += lab_part_html(part);
  TextRows manifest{{"Key", "Value"}};
  for (const auto& [key, value] : lab::manifest_of(results)) manifest.push_back({key, value});
  html += "<section id=\"manifest\"><h2>Manifest</h2>\n" + table_html(manifest) + "</section>\n";
  return page::framed(results.study->title, html, transformed(results.parts, lab_part_json),
                      page::lab_script());
}

}  // namespace collsight
