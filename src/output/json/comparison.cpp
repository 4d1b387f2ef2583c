#include "output/json/commands.hpp"
#include "output/text/choice_words.hpp"

namespace collsight {
namespace {

Json side_result_json(const compare::SideResult& result) {
  return {{"time_us", result.time_us},
          {"runs", result.runs},
          {"samples", result.samples},
          {"choice", or_null(choice_words(result.choice))}};
}

}  // namespace

std::string comparison_json(const compare::Comparison& comparison, const ComparedSides& sides) {
  Json document = json_document("compare");
  document["verdict"] = comparison_verdict(comparison);
  document["failed"] = comparison.threshold ? Json(comparison.failed()) : Json();
  Json& cases = document["cases"] = Json::array();
  for (const compare::ComparedCurve& curve : comparison.curves) {
    for (const compare::Change& change : curve.changes) {
      cases.push_back({{"collective", name(curve.collective)},
                       {"variant", or_null(variant_text(curve.variant))},
                       {"size_bytes", change.size > 0 ? Json(change.size) : Json()},
                       {"outcome", name(change.outcome)},
                       {"change_percent", percent_of(change.ratio())},
                       {"noise_percent", change.noise ? Json(percent_of(*change.noise)) : Json()},
                       {"wrong_data", change.after.wrong > 0},
                       {"a", side_result_json(change.before)},
                       {"b", side_result_json(change.after)}});
    }
  }
  Json& differences = document["differences"] = Json::array();
  for (const compare::Difference& each : comparison.differences)
    differences.push_back({{"name", each.name},
                           {"a", or_null(side_setting_text(each.before))},
                           {"b", or_null(side_setting_text(each.after))}});
  document["only_in_a"] = comparison.only_before;
  document["only_in_b"] = comparison.only_after;
  std::vector<std::string> notes = fault_sentences(comparison);
  document["faults"] = notes;
  for (std::string& note : comparison_notes(comparison, sides)) notes.push_back(std::move(note));
  document["notes"] = notes;
  return json_line(document);
}

}  // namespace collsight
