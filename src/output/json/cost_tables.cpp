#include "base/transformed.hpp"
#include "output/json/commands.hpp"
#include "output/text/bench.hpp"

namespace collsight {
namespace {

void add_table_plan(Json& document, const campaign::TablePlan& plan) {
  document.update(
      Json{{"world", plan.world}, {"grid_shape", plan.grid.shape()}, {"planned_rows", plan.rows()}});
  Json& groups = document["groups"] = Json::array();
  for (const campaign::RowBatch& batch : plan.groups) {
    groups.push_back(
        {{"num_devices", batch.ranks()}, {"topology_tier", batch.tier}, {"ranks", batch.members}});
  }
  document["notes"] = note_texts(plan.notes);
}

}  // namespace

std::string cost_tables_json(const campaign::TablePlan* plan, const campaign::Filled* filled) {
  Json document = json_document("cost-tables");
  if (plan != nullptr) add_table_plan(document, *plan);
  if (filled == nullptr) return json_line(document);
  document["notes"] = note_texts(filled->notes);
  document["failures"] = note_texts(filled->failures);
  document["known_rows"] = filled->known_rows;
  Json& rows = document["rows"] = Json::array();
  for (const auto& [collective, row, overhead_us, samples, error] : filled->rows) {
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

std::string campaign_json(const campaign::Campaign& campaign) {
  Json document = json_document("campaign");
  document.update(Json{{"launcher", campaign.launcher ? Json(name(*campaign.launcher)) : Json()},
                       {"nodes", campaign.nodes},
                       {"ranks_per_node", campaign.per_node}});
  add_table_plan(document, campaign.plan);
  Json& rounds = document["rounds"] = Json::array();
  for (const campaign::CampaignRound& round : campaign.rounds) {
    rounds.push_back({{"collectives", transformed(round.collectives, [](auto each) { return name(each); })},
                      {"command", round.command},
                      {"planned_rows", round.rows},
                      {"known_rows", round.known_rows},
                      {"failed", round.reached ? Json(round.failed()) : Json()},
                      {"log", round.log.string()}});
  }
  return json_line(document);
}

}  // namespace collsight
