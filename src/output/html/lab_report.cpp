#include "output/html/lab_report.hpp"

#include <fmt/core.h>

#include "base/transformed.hpp"
#include "output/html/assets.hpp"
#include "output/html/frame.hpp"
#include "output/html/table.hpp"
#include "output/text/lab.hpp"

namespace collsight {
namespace {

using page::escaped;
using page::table_html;

/// Longer tables are for their CSV files.
constexpr std::size_t kMostRowsOnLabPage = 500;

Json lab_effect_json(const lab::Effect& effect) {
  const std::optional<Interval> interval = effect.ratio ? effect.ratio->interval : std::nullopt;
  return {{"case", effect.name},
          {"size_bytes", or_null(effect.size)},
          {"baseline", effect.is_baseline},
          {"median", effect.median},
          {"ratio", effect.ratio ? Json(effect.ratio->value) : Json()},
          {"low", interval ? Json(interval->low) : Json()},
          {"high", interval ? Json(interval->high) : Json()},
          {"samples", effect.samples}};
}

Json lab_part_json(const lab::PartResults& part) {
  return {{"name", part.part->name},
          {"response", part.part->response},
          {"files", transformed(part.tables, &lab::StudyTable::file)},
          {"effects", transformed(part.effects, lab_effect_json)}};
}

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

std::string lab_json_line(const lab::Results& results) {
  Json json = json_document("lab");
  json.update({{"experiment", results.study->name},
               {"run_dir", results.folder.string()},
               {"accepted", results.accepted()},
               {"runs_planned", results.planned},
               {"runs_completed", results.completed},
               {"failures", Json::array()},
               {"checks", Json::array()},
               {"parts", transformed(results.parts, lab_part_json)}});
  for (const lab::FailedRun& run : results.failures)
    json["failures"].push_back({{"run", run.label}, {"cause", run.cause}, {"folder", run.folder.string()}});
  for (const lab::AcceptanceResult& check : results.checks) {
    json["checks"].push_back({{"name", check.name},
                              {"status", name(check.status())},
                              {"runs_planned", check.planned},
                              {"runs_judged", check.judged},
                              {"runs_broken", check.breaches},
                              {"first_breach", or_null(check.first_breach)}});
  }
  return json_line(json);
}

}  // namespace collsight
