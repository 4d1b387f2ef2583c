#include "output/json/diagnosis.hpp"

#include "base/transformed.hpp"
#include "output/text/contents.hpp"
#include "output/text/notes.hpp"

namespace collsight {
namespace {

Json communicator_json(const CommunicatorSummary& comm) {
  return {{"comm", show_comm(comm.id)},
          {"name", or_null(comm.name)},
          {"ranks", comm.size},
          {"members", comm.members},
          {"role", name_or_null(comm.role)},
          {"ops", comm.ops},
          {"messages", comm.messages},
          {"budget", comm.budget.total > Nanos{} ? budget_json(comm.budget) : Json(nullptr)}};
}

/// In order of time.
Json spans_json(const Diagnosis& diagnosis) {
  const Coverage whole{.in_detail = {{Nanos{}, diagnosis.duration}}};
  const Coverage& coverage = diagnosis.coverage ? *diagnosis.coverage : whole;
  std::map<Nanos, Json> spans;
  for (const auto& [detail, all] :
       {std::pair("calls", &coverage.in_detail), std::pair("summary", &coverage.by_summary),
        std::pair("none", &coverage.unseen)}) {
    for (const TimeSpan& span : *all)
      spans[span.from] = {{"from_us", to_us(span.from)}, {"until_us", to_us(span.until)}, {"detail", detail}};
  }
  return transformed(spans, [](const auto& each) { return each.second; });
}

Json origin_json(const Diagnosis& diagnosis) {
  Json facts = Json::object();
  for (const auto& [label, value] : facts_of(diagnosis)) facts[label] = value;
  return {{"formats", diagnosis.contents.formats},
          {"unread_rows", diagnosis.dropped},
          {"facts", std::move(facts)}};
}

}  // namespace

Json rank_json(const RankSummary& rank) {
  const auto if_timed = [&rank](Json value) {
    return rank.in_collectives > Nanos{} ? std::move(value) : Json(nullptr);
  };
  return {{"rank", rank.rank},
          {"host", or_null(rank.host)},
          {"gpu", or_null(rank.gpu)},
          {"stage", rank.stage + 1},
          {"work_us", us_or_null(rank.work)},
          {"in_collectives_us", if_timed(to_us(rank.in_collectives))},
          {"waited_us", if_timed(to_us(rank.waited))},
          {"kept_waiting_us", if_timed(to_us(rank.kept_waiting))},
          {"last_arrivals", if_timed(rank.last_arrivals)},
          {"exposed_us", us_or_null(rank.exposed)}};
}

Json link_json(const LinkSummary& link) {
  return {{"sender", link.sender},       {"receiver", link.receiver},
          {"bytes", link.bytes},         {"steps", link.steps},
          {"busy_us", to_us(link.busy)}, {"median_step_us", to_us(link.median_step)}};
}

Json clock_json(const HostClock& clock) {
  return {{"host", clock.host},
          {"offset_us", clock.error ? Json(to_us(clock.offset)) : Json(nullptr)},
          {"drift_ppm", clock.error ? Json(clock.drift_ppm) : Json(nullptr)},
          {"error_us", us_or_null(clock.error)}};
}

Json budget_json(const Budget& budget) {
  Json json{{"total_us", to_us(budget.total)}};
  for (const auto& [part, time] : parts_of(budget)) json[std::string(part) + "_us"] = us_or_null(time);
  return json;
}

Json collective_json(const CollectiveSummary& collective) {
  const bool timed = collective.budget.total > Nanos{};
  return {{"comm", show_comm(collective.comm)},
          {"collective", name(collective.function)},
          {"seq", collective.seq},
          {"size_bytes", or_null(collective.size)},
          {"algorithm", name_or_null(collective.algorithm)},
          {"protocol", name_or_null(collective.protocol)},
          {"last_rank", timed ? Json(collective.last_rank) : Json(nullptr)},
          {"last_arrival_us", timed ? Json(to_us(collective.last_arrival)) : Json(nullptr)},
          {"budget", timed ? budget_json(collective.budget) : Json(nullptr)}};
}

Json pairs_json(const PairVerdict& pairs) {
  const bench::PairTimes& times = pairs.times;
  const auto usual = [&](double time_us) { return time_us > 0 ? Json(times.gbps(time_us)) : Json(); };
  Json links = Json::array();
  for (std::size_t at = 0; at < times.links.size(); ++at) {
    const bench::PairTime& link = times.links[at];
    links.push_back({{"sender", link.sender},
                     {"receiver", link.receiver},
                     {"bandwidth_gbps", times.gbps(link.time_us)},
                     {"path", name(pairs.links[at].path)},
                     {"usual_gbps", times.gbps(pairs.links[at].usual_us)},
                     {"slow", pairs.links[at].slow}});
  }
  const auto [within_us, between_us] = usual_times_us(times);
  return {{"size_bytes", times.size},
          {"hosts", times.hosts},
          {"usual_within_host_gbps", usual(within_us)},
          {"usual_between_hosts_gbps", usual(between_us)},
          {"links", std::move(links)}};
}

Json diagnosis_json(const Diagnosis& diagnosis, std::string_view kind) {
  Json json = json_document(kind);
  json.update({{"verdict", name(diagnosis.verdict)},
               {"level", diagnosis.level ? Json(name(*diagnosis.level)) : Json(nullptr)},
               {"ranks", diagnosis.ranks},
               {"missing_ranks", diagnosis.missing_ranks},
               {"ops", diagnosis.ops},
               {"messages", diagnosis.messages},
               {"dropped", diagnosis.dropped},
               {"duration_us", to_us(diagnosis.duration)},
               {"spans", diagnosis.level ? spans_json(diagnosis) : Json::array()},
               {"findings", transformed(diagnosis.findings, finding_json)},
               {"notes", note_texts(diagnosis)},
               {"iterations", iterations_json(diagnosis)},
               {"fixes", fixes_json(diagnosis)},
               {"stages", diagnosis.stages},
               {"budget", diagnosis.budget ? budget_json(*diagnosis.budget) : Json(nullptr)},
               {"communicators", transformed(diagnosis.communicators, communicator_json)},
               {"costliest", transformed(diagnosis.costliest, collective_json)},
               {"by_rank", transformed(diagnosis.by_rank, rank_json)},
               {"links", transformed(diagnosis.links, link_json)},
               {"clocks", transformed(diagnosis.clocks, clock_json)},
               {"expected", transformed(diagnosis.speeds, expected_json)},
               {"survey", diagnosis.hosts ? survey_json(*diagnosis.hosts) : Json(nullptr)},
               {"source", diagnosis.imported ? origin_json(diagnosis) : Json(nullptr)}});
  if (diagnosis.imported && !diagnosis.level)
    json["ops"] = json["messages"] = json["stages"] = json["duration_us"] = nullptr;
  if (diagnosis.imported && diagnosis.ranks == 0) json["ranks"] = nullptr;
  return json;
}

}  // namespace collsight
