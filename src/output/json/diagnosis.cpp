#include "output/json/diagnosis.hpp"

#include "output/text/import_notes.hpp"

namespace collsight {
namespace {

Json finding_json(const Finding& finding) {
  return {{"cause", name(finding.cause)},
          {"rank", or_null(finding.rank)},
          {"peer", or_null(finding.peer)},
          {"host", or_null(finding.host)},
          {"gpu", or_null(finding.gpu)},
          {"comm", finding.comm ? Json(show_comm(*finding.comm)) : Json(nullptr)},
          {"since_us", us_or_null(finding.since)},
          {"lost_us", us_or_null(finding.lost)},
          {"summary", finding.summary},
          {"evidence", finding.evidence},
          {"advice", finding.advice}};
}

Json communicator_json(const CommunicatorSummary& comm) {
  return {{"comm", show_comm(comm.id)},
          {"name", or_null(comm.name)},
          {"ranks", comm.size},
          {"ops", comm.ops},
          {"budget", comm.budget.total > Nanos{} ? budget_json(comm.budget) : Json(nullptr)}};
}

Json rank_json(const RankSummary& rank) {
  const auto if_timed = [&rank](Json value) {
    return rank.in_collectives > Nanos{} ? std::move(value) : Json(nullptr);
  };
  return {{"rank", rank.rank},
          {"host", or_null(rank.host)},
          {"gpu", or_null(rank.gpu)},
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

template <class Item>
Json list_of(const std::vector<Item>& items, Json (*item_json)(const Item&)) {
  Json list = Json::array();
  for (const Item& item : items) list.push_back(item_json(item));
  return list;
}

Json origin_json(const Diagnosis& diagnosis) {
  Json facts = Json::object();
  for (const auto& [label, value] : diagnosis.facts) facts[label] = value;
  return {{"formats", diagnosis.origin.value().formats},
          {"unread_rows", diagnosis.dropped},
          {"facts", std::move(facts)}};
}

}  // namespace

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

Json diagnosis_json(const Diagnosis& diagnosis, std::string_view kind) {
  Json json = json_document(kind);
  json.update({{"verdict", name(diagnosis.verdict)},
               {"level", diagnosis.level ? Json(name(*diagnosis.level)) : Json(nullptr)},
               {"ranks", diagnosis.ranks},
               {"missing_ranks", diagnosis.missing_ranks},
               {"ops", diagnosis.ops},
               {"dropped", diagnosis.dropped},
               {"duration_us", to_us(diagnosis.duration)},
               {"findings", list_of(diagnosis.findings, finding_json)},
               {"notes", note_texts(diagnosis.import_notes, diagnosis.notes)},
               {"budget", diagnosis.budget ? budget_json(*diagnosis.budget) : Json(nullptr)},
               {"communicators", list_of(diagnosis.communicators, communicator_json)},
               {"costliest", list_of(diagnosis.costliest, collective_json)},
               {"by_rank", list_of(diagnosis.by_rank, rank_json)},
               {"links", list_of(diagnosis.links, link_json)},
               {"clocks", list_of(diagnosis.clocks, clock_json)},
               {"source", diagnosis.origin ? origin_json(diagnosis) : Json(nullptr)}});
  if (diagnosis.origin && !diagnosis.level) json["ops"] = json["duration_us"] = nullptr;
  if (diagnosis.origin && diagnosis.ranks == 0) json["ranks"] = nullptr;
  return json;
}

}  // namespace collsight
