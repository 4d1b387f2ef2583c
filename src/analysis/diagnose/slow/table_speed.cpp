#include <algorithm>

#include "analysis/diagnose/slow/slow.hpp"
#include "analysis/iterations/replay.hpp"
#include "analysis/predict/price_list.hpp"

namespace collsight {
namespace {

/// The quickest that the table has for a collective of that size among that many ranks.
std::optional<Nanos> price_of(const predict::PriceList& prices, const Match& match) {
  const std::optional<Bytes> size = size_of(*match.any, *match.comm);
  std::optional<Nanos> least;
  for (const auto& [key, curve] : prices.curves()) {
    if (!size || key.collective != match.any->function || key.ranks != match.comm->size) continue;
    const predict::Estimate estimate = curve.at(*size);
    if (!estimate.beyond_sizes) least = std::min(least.value_or(Nanos::max()), from_us(estimate.time_us));
  }
  return least;
}

}  // namespace

std::optional<Saving> saving_at_table_speed(const JobModel& model, const Measurements& table) {
  if (!model.is_whole) return std::nullopt;
  const predict::PriceList prices(table);
  std::vector<std::optional<Nanos>> by_meeting;
  for (const Meeting& meeting : model.graph.meetings()) {
    const bool is_steady = meeting.match != nullptr && meeting.match->steady();
    by_meeting.push_back(is_steady ? price_of(prices, *meeting.match) : std::nullopt);
  }
  if (std::ranges::none_of(by_meeting, &std::optional<Nanos>::has_value)) return std::nullopt;
  const auto transfer = [&](const Meeting& meeting, Nanos time) {
    return std::min(
        time, by_meeting[static_cast<std::size_t>(&meeting - model.graph.meetings().data())].value_or(time));
  };
  return Saving{Saving::Change::table_speed,
                std::ranges::min(replay(model.graph, model.loop, {.transfer = transfer}).saved_by_rank)};
}

}  // namespace collsight
