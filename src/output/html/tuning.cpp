#include "output/html/report.hpp"

#include <fmt/core.h>

#include "analysis/tune/curves.hpp"
#include "base/text.hpp"
#include "base/transformed.hpp"
#include "output/html/data.hpp"
#include "output/html/frame.hpp"
#include "output/html/table.hpp"

namespace collsight {
namespace {

constexpr std::size_t kMostScopesCharted = 60;
constexpr std::size_t kMostRulesOnPage = 500;

Json tuning_dot(Bytes size, const Ratio& time) {
  const Interval interval = time.interval.value_or(Interval{time.value, time.value});
  const auto rounded = [](double value) { return std::round(value * 1e4) / 1e4; };
  return {{"size", size},
          {"value", {rounded(time.value), rounded(interval.low), rounded(interval.high)}},
          {"choice", nullptr}};
}

Json tuning_ranges(const tune::Tuning& tuning, const rules::Scope& scope) {
  Json ranges = Json::array();
  for (const tune::Judged& judged : tuning.rules) {
    const rules::Rule& rule = judged.rule;
    if (!judged.stands() || rule.scope != scope || ranges.size() == kMostRulesOnPage) continue;
    ranges.push_back({{"least", rule.sizes.least},
                      {"most", rule.sizes.most},
                      {"choice", rules::show_choice(rule.choice)}});
  }
  return ranges;
}

Json candidate_chart(const tune::ScopeCurves& curves, const tune::Tuning& tuning) {
  Json lines = Json::array();
  for (const auto& [choice, points] : curves.candidates) {
    Json dots = Json::array();
    for (const auto& [size, time] : points) {
      if (size > 0) dots.push_back(tuning_dot(size, time));
    }
    lines.push_back(
        {{"index", lines.size()}, {"name", rules::show_choice(choice)}, {"dots", std::move(dots)}});
  }
  return {{"title", show_tuning_scope(curves.scope)},
          {"against", curves.against_default ? "the default" : "the fastest"},
          {"lines", std::move(lines)},
          {"ranges", tuning_ranges(tuning, curves.scope)}};
}

Json proof_rows(const tune::Tuning& tuning) {
  Json rows = Json::array();
  for (const tune::Judged& judged : tuning.rules) {
    for (const tune::SizeGain& size : judged.sizes) {
      rows.push_back({name(judged.rule.scope.collective), rules::show_choice(judged.rule.choice),
                      judged.stands() ? "yes" : "no", show_bytes(size.size), std::to_string(size.pairs),
                      show_time(from_us(size.default_us)), show_time(from_us(size.tuned_us)),
                      show_tuning_gain(size.gain)});
    }
  }
  return rows;
}

std::string tuning_answer_html(const TuningView& view) {
  std::string html = fmt::format("<h2>{}</h2>\n", page::escaped(tuning_headline(view)));
  for (const std::string& remark : tuning_remarks(view.tuning))
    html += fmt::format("<p>{}</p>\n", page::escaped(remark));
  if (!view.tuning.rules.empty()) html += page::table_html(tuning_rows(view, kMostRulesOnPage));
  const std::vector<std::string> exports = transformed(tuning_exports(view), page::escaped);
  if (!exports.empty())
    html += fmt::format("<p>For a job script, the same on every rank:</p>\n<pre>{}</pre>\n",
                        joined(exports, "\n"));
  html += page::list_html(tuning_notes(view.tuning), "notes");
  const bool proven = view.measured() && std::ranges::any_of(view.tuning.rules, &tune::Judged::stands);
  return fmt::format("<section id=\"verdict\" class=\"{}\">\n{}</section>\n", proven ? "healthy" : "unjudged",
                     html);
}

}  // namespace

std::string tuning_page(const TuningView& view, const tune::Sweep& sweep, const Measurements* measurements) {
  Json charts = Json::array();
  for (const tune::ScopeCurves& curves : tune::candidate_curves(sweep, view.tuning, kMostScopesCharted))
    charts.push_back(candidate_chart(curves, view.tuning));
  const std::size_t left_out = sweep.scopes.size() - charts.size();
  const Json data{
      {"curves", page::curves_json(Measurements{})},
      {"summary", nullptr},
      {"pairs", nullptr},
      {"scenes", Json::array()},
      {"settings", page::settings_json(Trace{}, measurements)},
      {"tuning",
       {{"charts", std::move(charts)}, {"left_out", left_out}, {"proof", proof_rows(view.tuning)}}}};
  return page::framed(view.verification ? "Verification of tuner rules" : "Tuner rules",
                      tuning_answer_html(view), data, page::script());
}

}  // namespace collsight
