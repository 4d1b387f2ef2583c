#include "output/html/report.hpp"

#include "output/html/data.hpp"
#include "output/html/frame.hpp"
#include "output/html/verdict.hpp"
#include "output/json/diagnosis.hpp"

namespace collsight {
namespace {

Json page_data(const Report& report) {
  const Trace no_trace;
  const Trace& trace = report.trace != nullptr ? *report.trace : no_trace;
  const Matches matches(trace);
  return {{"curves", report.measurements != nullptr ? page::curves_json(*report.measurements, report.runs)
                                                    : page::curves_json(matches)},
          {"summary", page::summary_json(report.diagnosis)},
          {"iterations", page::iterations_data(report.diagnosis)},
          {"scenes", page::scenes_json(trace, matches, report.diagnosis)},
          {"pairs", report.diagnosis.pairs ? pairs_json(*report.diagnosis.pairs) : Json()},
          {"survey", report.diagnosis.hosts ? survey_json(*report.diagnosis.hosts) : Json()},
          {"settings", page::settings_json(trace, report.measurements)}};
}

}  // namespace

std::string html_report(const Report& report) {
  return page::framed(report.title, page::verdict_html(report), page_data(report), page::script());
}

std::string html_report(const std::string& title, const Run& run, const Diagnosis& diagnosis) {
  const std::optional<Measurements>& measurements = run.evidence.measurements;
  const std::optional<TimeSpan> shown = diagnosis.coverage ? diagnosis.coverage->shown : std::nullopt;
  const std::optional<Trace> window =
      shown && run.long_run ? std::optional(run.long_run->job->read(*shown, shown->until == Nanos::max()))
                            : std::nullopt;
  return html_report({title, diagnosis, window ? &*window : run.timeline(),
                      measurements ? &*measurements : nullptr, run.evidence.runs});
}

}  // namespace collsight
