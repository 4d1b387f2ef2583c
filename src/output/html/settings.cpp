#include <algorithm>
#include <map>
#include <set>

#include "base/text.hpp"
#include "base/transformed.hpp"
#include "output/html/data.hpp"
#include "output/json/diagnosis.hpp"

namespace collsight::page {
namespace {

/// A setting such as NCCL_HOSTID has a value for each rank.
constexpr std::size_t kMostValues = 8;

Json setting_data(const Trace& trace, const std::string& name) {
  std::map<std::optional<std::string>, std::vector<int>> ranks_by_value;
  for (const Rank& rank : trace.ranks) {
    const auto found = rank.settings.find(name);
    ranks_by_value[found != rank.settings.end() ? std::optional(found->second) : std::nullopt].push_back(
        rank.rank);
  }
  std::vector<std::pair<std::optional<std::string>, std::vector<int>>> groups(ranks_by_value.begin(),
                                                                              ranks_by_value.end());
  std::ranges::stable_sort(groups, std::greater<>(), [](const auto& group) { return group.second.size(); });
  groups.resize(std::min(groups.size(), kMostValues));
  Json values = Json::array();
  for (const auto& [value, ranks] : groups)
    values.push_back({{"value", or_null(value)}, {"ranks", show_ranks(ranks)}});
  return {{"name", name}, {"values", std::move(values)}, {"more", ranks_by_value.size() - groups.size()}};
}

Json rank_settings_data(const Trace& trace) {
  std::set<std::string> names;
  for (const Rank& rank : trace.ranks) {
    for (const auto& setting : rank.settings) names.insert(setting.first);
  }
  return transformed(names, [&trace](const std::string& name) { return setting_data(trace, name); });
}

Json hosts_data(const Trace& trace) {
  std::vector<std::vector<int>> ranks(trace.clocks.size());
  for (const Rank& rank : trace.ranks) {
    if (rank.clock < ranks.size()) ranks[rank.clock].push_back(rank.rank);
  }
  Json data = Json::array();
  for (std::size_t at = 0; at < ranks.size(); ++at) {
    data.emplace_back(clock_json(trace.clocks[at]))["ranks"] = show_ranges(ranks[at]);
  }
  return data;
}

}  // namespace

Json settings_json(const Trace& trace, const Measurements* measurements) {
  return {{"benchmark", measurements != nullptr ? Json(measurements->setup) : Json::object()},
          {"ranks", rank_settings_data(trace)},
          {"hosts", hosts_data(trace)}};
}

}  // namespace collsight::page
