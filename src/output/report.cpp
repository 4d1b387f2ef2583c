#include "output/report.hpp"

#include "base/text.hpp"

namespace collsight {
namespace {

std::string paragraph(std::string_view text) {
  std::string html = "<p>";
  for (const char letter : printable(text)) {
    html += letter == '<' ? "&lt;" : letter == '&' ? "&amp;" : std::string(1, letter);
  }
  return html + "</p>\n";
}

}  // namespace

std::string html_report(const Report& report) {
  std::string html = "<!doctype html>\n<meta charset=\"utf-8\">\n" + paragraph(report.title);
  if (report.diagnosis != nullptr) {
    for (const Finding& finding : report.diagnosis->findings) {
      html += paragraph(finding.summary) + paragraph(finding.advice);
    }
  }
  for (const std::string& note : report.notes) html += paragraph(note);
  return html;
}

}  // namespace collsight
