#include "output/json/check.hpp"

#include "output/json/diagnosis.hpp"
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

Json pairs_json(const check::PairVerdict& pairs) {
  const bench::PairTimes& times = pairs.times;
  const auto usual = [&](double time_us) { return time_us > 0 ? Json(times.gbps(time_us)) : Json(); };
  Json links = Json::array();
  for (std::size_t at = 0; at < times.links.size(); ++at) {
    const bench::PairTime& link = times.links[at];
    links.push_back({{"sender", link.sender},
                     {"receiver", link.receiver},
                     {"bandwidth_gbps", times.gbps(link.time_us)},
                     {"slow", static_cast<bool>(pairs.slow[at])}});
  }
  return {{"size_bytes", times.size},
          {"hosts", times.hosts},
          {"usual_within_host_gbps", usual(pairs.usual_us[0])},
          {"usual_between_hosts_gbps", usual(pairs.usual_us[1])},
          {"links", std::move(links)}};
}

}  // namespace collsight
