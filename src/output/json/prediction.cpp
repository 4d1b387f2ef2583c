#include "output/json/commands.hpp"

namespace collsight {
namespace {

Json knot_json(const std::optional<predict::Knot>& knot) {
  if (!knot) return nullptr;
  return {{"size_bytes", knot->size},
          {"time_us", knot->time_us},
          {"algorithm", name_or_null(knot->algorithm)},
          {"protocol", name_or_null(knot->protocol)}};
}

}  // namespace

std::string prediction_json(const predict::Prediction& prediction) {
  const auto& [query, estimate, beyond_ranks, from_ranks] = prediction;
  Json document = json_document("predict");
  document.update(Json{{"collective", name(query.collective)},
                       {"size_bytes", query.size},
                       {"ranks", or_null(query.ranks)},
                       {"dtype", query.type ? Json(name(*query.type)) : Json()},
                       {"topology_tier", or_null(query.tier)},
                       {"in_place", query.in_place},
                       {"time_us", estimate.time_us},
                       {"low_us", estimate.low_us},
                       {"high_us", estimate.high_us},
                       {"extrapolated", prediction.extrapolated()},
                       {"extrapolated_size", estimate.beyond_sizes},
                       {"extrapolated_ranks", beyond_ranks},
                       {"at_step", estimate.at_step},
                       {"from_ranks", from_ranks},
                       {"below", knot_json(estimate.below)},
                       {"above", knot_json(estimate.above)}});
  return json_line(document);
}

std::string cost_json(const predict::WorkloadCost& cost) {
  Json document = json_document("predict-workload");
  document.update(Json{{"time_us", cost.table_us},
                       {"low_us", cost.low_us},
                       {"high_us", cost.high_us},
                       {"extrapolated", cost.extrapolated},
                       {"ratio", or_null(cost.ratio)},
                       {"priced", cost.priced},
                       {"unpriced", cost.unpriced},
                       {"notes", cost_notes(cost)},
                       {"items", Json::array()}});
  for (const predict::CostItem& item : cost.items) {
    document["items"].push_back({{"comm", show_comm(item.comm)},
                                 {"collective", name(item.collective)},
                                 {"dtype", name(item.type)},
                                 {"ranks", item.ranks},
                                 {"min_size_bytes", item.smallest},
                                 {"max_size_bytes", item.largest},
                                 {"calls", item.calls},
                                 {"time_us", item.table_us},
                                 {"low_us", item.low_us},
                                 {"high_us", item.high_us},
                                 {"extrapolated", item.extrapolated},
                                 {"timed_calls", item.timed},
                                 {"median_us", or_null(item.measured_us)},
                                 {"ratio", or_null(item.ratio)},
                                 {"excess_us", item.ratio ? Json(item.excess_us) : Json()},
                                 {"slower", item.judged ? Json(item.slower) : Json()}});
  }
  return json_line(document);
}

}  // namespace collsight
