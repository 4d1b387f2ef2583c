#include "output/json/check.hpp"

#include "output/json/diagnosis.hpp"
#include "output/text/pairs.hpp"
#include "workflows/check/highlights.hpp"

namespace collsight {

std::string check_json(const check::CheckResult& run) {
  const launch::Placement& placement = run.placement;
  Json document = diagnosis_json(run.diagnosis, "check");
  document["backend"] = name(placement.backend);
  document["share_gpu"] = placement.sharing ? Json(name(*placement.sharing)) : Json(nullptr);
  document["launcher"] = placement.launcher ? Json(name(placement.launcher->kind)) : Json(nullptr);
  document["interrupted"] = run.outcome == JobEnding::interrupted;
  document["series"] = run.measurements.series.size();
  document["planned_series"] = run.planned_series;
  document["speed_judged"] = run.speed_judged;
  document["speed"] = Json::array();
  for (const check::Highlight& best : check::highlights_of(run.measurements)) {
    document["speed"].push_back({{"collective", name(best.collective)},
                                 {"latency_us", best.latency_us},
                                 {"latency_size_bytes", best.smallest},
                                 {"busbw_gbps", best.bus_gbps},
                                 {"busbw_size_bytes", best.best}});
  }
  document["pairs"] = run.pairs ? pairs_json(*run.pairs) : Json();
  document["setup"] = run.measurements.setup;
  document["folder"] = run.folder.root.string();
  document["report"] = run.folder.report().string();
  return json_line(document);
}

}  // namespace collsight
