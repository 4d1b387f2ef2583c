#include "output/json/commands.hpp"

namespace collsight {

std::string trials_json_line(const std::vector<trials::Score>& scores) {
  Json json = json_document("trials");
  json["trials"] = Json::array();
  for (const trials::Score& score : scores) {
    Json findings = Json::array();
    for (const Finding& each : score.findings) {
      findings.push_back({{"cause", name(each.cause)},
                          {"rank", or_null(each.rank())},
                          {"ranks", each.ranks},
                          {"lost_us", us_or_null(each.lost)}});
    }
    json["trials"].push_back({{"number", score.trial.number},
                              {"layout", or_null(score.trial.layout)},
                              {"cause", score.trial.cause ? Json(name(*score.trial.cause)) : Json()},
                              {"variant", or_null(score.trial.variant)},
                              {"rank", or_null(score.trial.rank)},
                              {"ranks", score.trial.culprits()},
                              {"onset", score.trial.onset},
                              {"habits", score.trial.habits},
                              {"ran", score.ran},
                              {"slowdown", or_null(score.slowdown)},
                              {"lost_us", us_or_null(score.lost)},
                              {"iteration_error", or_null(score.iteration_error)},
                              {"verdict", score.ran ? Json(name(score.verdict)) : Json()},
                              {"right", score.right()},
                              {"innocents", score.innocents()},
                              {"findings", findings}});
  }
  return json_line(json);
}

}  // namespace collsight
