#include "output/html/verdict.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <ctime>
#include <set>

#include "base/text.hpp"
#include "output/text/import_notes.hpp"

namespace collsight::page {
namespace {

/// More than a screen of findings would bury the charts; the rest are folded.
constexpr std::size_t kOpenFindings = 3;

std::string list_html(const std::vector<std::string>& items, std::string_view style) {
  if (items.empty()) return {};
  std::string html = fmt::format(R"(<ul class="{}">)", style);
  for (const std::string& item : items) html += fmt::format("<li>{}</li>", escaped(item));
  return html + "</ul>\n";
}

std::string headline_html(std::string_view status, std::string_view headline) {
  return fmt::format("<p class=\"status\">{}</p>\n<h2>{}</h2>\n", escaped(status), escaped(headline));
}

std::string finding_html(const Finding& finding, std::size_t place, std::size_t count) {
  std::string cause(name(finding.cause));
  std::ranges::replace(cause, '_', ' ');
  const std::string status =
      count > 1 ? fmt::format("Finding {} of {}: {}", place + 1, count, cause) : "Finding: " + cause;
  std::string html = headline_html(status, finding.summary) + list_html(finding.evidence, "evidence");
  if (!finding.advice.empty()) {
    html += fmt::format("<p class=\"advice\"><strong>What to do.</strong> {}</p>\n", escaped(finding.advice));
  }
  return "<article>" + html + "</article>\n";
}

std::string findings_html(const std::vector<Finding>& findings) {
  std::string html;
  for (std::size_t at = 0; at < findings.size(); ++at) {
    if (at == kOpenFindings) {
      html += fmt::format("<details><summary>{}</summary>", counted(findings.size() - at, "more finding"));
    }
    html += finding_html(findings[at], at, findings.size());
  }
  return findings.size() > kOpenFindings ? html + "</details>\n" : html;
}

struct Headline {
  std::string_view style;
  std::string html;
};

Headline answer_without_diagnosis(const Measurements* measurements) {
  const auto is_wrong = [](const Series& series) { return series.wrong.value_or(0) > 0; };
  const auto wrong = measurements != nullptr ? std::ranges::count_if(measurements->series, is_wrong) : 0;
  if (wrong == 0) return {"unjudged", headline_html("No verdict", "No recording was diagnosed.")};
  const Series& first = *std::ranges::find_if(measurements->series, is_wrong);
  return {"findings", headline_html("Finding: wrong data",
                                    fmt::format("The data was wrong in {} of {} series, first in {} at {}.",
                                                wrong, measurements->series.size(), name(first.collective),
                                                show_bytes(first.size)))};
}

Headline answer_of(const Report& report) {
  if (report.diagnosis == nullptr) return answer_without_diagnosis(report.measurements);
  const Diagnosis& diagnosis = *report.diagnosis;
  if (!diagnosis.findings.empty()) return {"findings", findings_html(diagnosis.findings)};
  if (diagnosis.origin && diagnosis.verdict == Verdict::healthy)
    return {"healthy",
            headline_html("Healthy", fmt::format("Nothing wrong in {}.", diagnosis.origin->judged))};
  if (diagnosis.origin)
    return {"undecided",
            headline_html("Undecided", "Nothing wrong was found, but these files cannot rule it out.")};
  if (diagnosis.verdict == Verdict::healthy) {
    const std::string judged =
        diagnosis.ops > 0 ? counted(diagnosis.ops, "collective") : "the sends and receives";
    return {"healthy", headline_html("Healthy", fmt::format("Nothing wrong in {} on {}.", judged,
                                                            counted(diagnosis.ranks, "rank")))};
  }
  return {"undecided",
          headline_html("Undecided", "Nothing wrong was found, but this recording cannot rule it out.")};
}

std::vector<std::string> all_notes(const Report& report) {
  std::vector<std::string> notes;
  const auto add = [&notes](const std::vector<std::string>& more) {
    for (const std::string& note : more) {
      if (std::ranges::find(notes, note) == notes.end()) notes.push_back(note);
    }
  };
  add(report.notes);
  if (report.diagnosis != nullptr) {
    add(note_texts(report.diagnosis->import_notes, report.diagnosis->notes));
  } else if (report.trace != nullptr) {
    add(report.trace->warnings);
  }
  return notes;
}

std::string show_utc(std::int64_t unix_ns) {
  const std::time_t seconds = unix_ns / 1'000'000'000;
  std::tm parts{};
  std::array<char, 64> text{};
  return {text.data(), std::strftime(text.data(), text.size(), "%F %T UTC", ::gmtime_r(&seconds, &parts))};
}

std::string facts_html(const Report& report) {
  std::string html;
  const auto add = [&html](std::string_view label, std::string_view value) {
    if (!value.empty())
      html += fmt::format("<div><dt>{}</dt><dd>{}</dd></div>", escaped(label), escaped(value));
  };
  if (const Diagnosis* diagnosis = report.diagnosis) {
    if (diagnosis->origin) add("Read", diagnosis->origin->files);
    if (diagnosis->ranks > 0) add("Ranks", std::to_string(diagnosis->ranks));
    add("Ranks not recorded", show_ranges(diagnosis->missing_ranks));
    if (!diagnosis->origin || diagnosis->level) add("Collectives matched", std::to_string(diagnosis->ops));
    if (diagnosis->duration > Nanos{0}) add("Duration", show_time(diagnosis->duration));
    if (diagnosis->origin) {
      add("Rows not read", std::to_string(diagnosis->dropped));
    } else if (diagnosis->level) {
      add("Level", name(*diagnosis->level));
      add("Events dropped", std::to_string(diagnosis->dropped));
    }
    for (const auto& [label, value] : diagnosis->facts) add(label, value);
  }
  if (const Trace* trace = report.trace) {
    std::set<std::string_view> hosts;
    for (const Rank& rank : trace->ranks) hosts.insert(rank.host);
    hosts.erase("");
    if (!hosts.empty()) add("Hosts", std::to_string(hosts.size()));
    if (trace->began_unix_ns > 0) add("Began", show_utc(trace->began_unix_ns));
    add("Job", trace->job);
  }
  return html.empty() ? html : "<dl class=\"facts\">" + html + "</dl>\n";
}

}  // namespace

std::string escaped(std::string_view text) {
  std::string html;
  for (const char letter : printable(text)) {
    if (letter == '<' || letter == '>' || letter == '&') {
      html += letter == '<' ? "&lt;" : letter == '>' ? "&gt;" : "&amp;";
    } else {
      html += letter;
    }
  }
  return html;
}

std::string verdict_html(const Report& report) {
  const Headline answer = answer_of(report);
  return fmt::format("<section id=\"verdict\" class=\"{}\">\n{}{}{}</section>\n", answer.style, answer.html,
                     list_html(all_notes(report), "notes"), facts_html(report));
}

}  // namespace collsight::page
