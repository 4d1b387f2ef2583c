#include <set>

#include "output/json/json.hpp"
#include "output/text/cost_tables.hpp"

namespace collsight {
namespace {

void add_table_plan(Json& document, const campaign::TablePlan& plan) {
  document.update(
      Json{{"world", plan.world}, {"grid_shape", plan.grid.shape()}, {"planned_rows", plan.rows()}});
  Json& groups = document["groups"] = Json::array();
  std::set<std::pair<int, int>> shown;
  for (const campaign::RowBatch& batch : plan.batches) {
    if (!shown.emplace(batch.ranks(), batch.tier).second) continue;
    groups.push_back(
        {{"num_devices", batch.ranks()}, {"topology_tier", batch.tier}, {"ranks", batch.members}});
  }
  document["notes"] = plan.notes;
}

}  // namespace

std::string table_plan_json(const campaign::TablePlan& plan) {
  Json document = json_document("cost-tables");
  add_table_plan(document, plan);
  return json_line(document);
}

std::string filled_json(const campaign::Filled& filled, const campaign::TablePlan* plan) {
  Json document = json_document("cost-tables");
  if (plan != nullptr) add_table_plan(document, *plan);
  document.update(
      Json{{"notes", filled.notes}, {"failures", filled.failures}, {"known_rows", filled.known_rows}});
  Json& rows = document["rows"] = Json::array();
  for (const auto& [collective, row, overhead_us, samples, error] : filled.rows) {
    rows.push_back({{"collective", name(collective)},
                    {"message_bytes", row.message},
                    {"num_devices", row.ranks},
                    {"dtype", name(row.type)},
                    {"topology_tier", or_null(row.tier)},
                    {"time_us", row.time_us},
                    {"overhead_us", overhead_us},
                    {"samples", samples},
                    {"error", or_null(error)}});
  }
  return json_line(document);
}

std::string campaign_json(const campaign::Campaign& campaign,
                          std::span<const campaign::RoundResult> results) {
  Json document = json_document("campaign");
  document.update(Json{{"launcher", campaign.launcher ? Json(name(*campaign.launcher)) : Json()},
                       {"nodes", campaign.nodes},
                       {"ranks_per_node", campaign.per_node}});
  add_table_plan(document, campaign.plan);
  Json& rounds = document["rounds"] = Json::array();
  for (const campaign::CampaignRound& round : campaign.rounds) {
    const campaign::RoundResult* result = rounds.size() < results.size() ? &results[rounds.size()] : nullptr;
    Json collectives = Json::array();
    for (const Collective collective : round.collectives) collectives.push_back(name(collective));
    rounds.push_back({{"collectives", collectives},
                      {"command", round.command},
                      {"planned_rows", round.rows},
                      {"known_rows", round.known_rows},
                      {"failed", result != nullptr ? Json(result->failed()) : Json()},
                      {"log", round.log.string()}});
  }
  return json_line(document);
}

}  // namespace collsight
