#include "output/text/explanation.hpp"
#include "output/json/commands.hpp"
#include "output/json/diagnosis.hpp"

namespace collsight {

std::string explanation_json(const Explanation& explanation) {
  Json json = json_document("explain");
  json.update(collective_json(explanation.collective));
  json.update({{"ranks", explanation.ranks},
               {"rank", explanation.rank},
               {"host", or_null(explanation.host)},
               {"channels", or_null(explanation.channels)},
               {"stages", Json::array()},
               {"peers", Json::array()}});
  for (const PathStage& stage : explanation.stages) {
    const StageWords& words = stage_words(stage.kind);
    json["stages"].push_back({{"stage", words.name},
                              {"functions", words.functions},
                              {"runs_on", words.runs_on},
                              {"thread", or_null(stage.thread)},
                              {"start_us", us_or_null(stage.start)},
                              {"duration_us", us_or_null(stage.duration)},
                              {"shares_time", stage.shares_time},
                              {"detail", or_null(stage_detail(stage))}});
  }
  for (const PeerSteps& peer : explanation.peers) {
    json["peers"].push_back({{"peer", peer.peer},
                             {"direction", peer.sends ? "send" : "recv"},
                             {"channels", peer.channels},
                             {"steps", peer.steps},
                             {"bytes", peer.bytes},
                             {"gpu_us", us_or_null(peer.gpu)},
                             {"credit_us", us_or_null(peer.credit)},
                             {"wire_us", us_or_null(peer.wire)},
                             {"flush_us", us_or_null(peer.flush)}});
  }
  return json_line(json);
}

}  // namespace collsight
