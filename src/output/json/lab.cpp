#include "base/transformed.hpp"
#include "output/json/commands.hpp"

namespace collsight {
namespace {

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

}  // namespace

Json lab_part_json(const lab::PartResults& part) {
  return {{"name", part.part->name},
          {"response", part.part->response},
          {"files", transformed(part.tables, &lab::StudyTable::file)},
          {"effects", transformed(part.effects, lab_effect_json)}};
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
