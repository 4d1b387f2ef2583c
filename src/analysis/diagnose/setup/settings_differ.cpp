#include <fmt/core.h>

#include <algorithm>

#include "analysis/diagnose/causes.hpp"
#include "analysis/diagnose/phrases.hpp"
#include "base/text.hpp"

namespace collsight {
namespace {

/// The ranks with each value of a setting, the most usual first.
using Values = std::vector<std::pair<std::string, std::vector<int>>>;

Values values_of(const Trace& trace, const std::string& name) {
  std::map<std::string, std::vector<int>> ranks;
  for (const Rank& rank : trace.ranks) {
    const auto found = rank.settings.find(name);
    const bool has_value = found != rank.settings.end();
    // A version that could not be read is unknown, not different.
    if (rank.library.empty() || (!has_value && name.ends_with("_version"))) continue;
    ranks[has_value ? "\"" + found->second + "\"" : "not set"].push_back(rank.rank);
  }
  Values values(ranks.begin(), ranks.end());
  const auto standing = [](const Values::value_type& value) {
    return std::tuple(value.second.size(), value.first == "not set", -value.second.front());
  };
  std::sort(values.begin(), values.end(),
            [&](const auto& a, const auto& b) { return standing(a) > standing(b); });
  return values;
}

}  // namespace

bool may_differ_between_ranks(std::string_view name) {
  constexpr std::array<std::string_view, 12> kBeginnings{
      "NCCL_DEBUG",           "NCCL_HOSTID",      "NCCL_SOCKET_IFNAME", "NCCL_OOB_NET_IFNAME", "NCCL_IB_HCA",
      "NCCL_IB_GID_INDEX",    "NCCL_RAS_",        "NCCL_PROFILER_",     "NCCL_INSPECTOR_",     "NCCL_COMM_ID",
      "NCCL_SET_THREAD_NAME", "NCCL_PROXY_CPUSET"};
  constexpr std::array<std::string_view, 5> kEndings{"_FILE", "_DIR", "_PATH", "_HOME", "_ROOT"};
  return std::any_of(kBeginnings.begin(), kBeginnings.end(),
                     [name](auto text) { return name.starts_with(text); }) ||
         std::any_of(kEndings.begin(), kEndings.end(), [name](auto text) { return name.ends_with(text); });
}

std::vector<Finding> find_differing_settings(const Trace& trace) {
  std::set<std::string> names;
  for (const Rank& rank : trace.ranks) {
    for (const auto& [name, value] : rank.settings) {
      if (!may_differ_between_ranks(name)) names.insert(name);
    }
  }
  std::map<std::vector<int>, std::vector<std::string>> odd_ones;
  for (const std::string& name : names) {
    const Values values = values_of(trace, name);
    if (values.size() < 2) continue;
    std::vector<int> odd;
    for (const auto& [value, ranks] : std::span(values).subspan(1))
      odd.insert(odd.end(), ranks.begin(), ranks.end());
    std::sort(odd.begin(), odd.end());
    odd_ones[odd].push_back(fmt::format("{} is {} on {}, and {} on {}{}.", name, values[1].first,
                                        show_ranks(values[1].second), values[0].first,
                                        show_ranks(values[0].second),
                                        values.size() > 2 ? ", with other values elsewhere" : ""));
  }
  std::vector<Finding> findings;
  for (auto& [ranks, evidence] : odd_ones) {
    Finding& finding = findings.emplace_back(finding_against(trace, Cause::settings_differ, ranks.front()));
    finding.summary = fmt::format("The settings of {} differ from the others'.",
                                  ranks.size() == 1 ? show_rank(trace, ranks.front()) : show_ranks(ranks));
    finding.evidence = std::move(evidence);
    finding.advice =
        "Give every rank the same NCCL version and settings: ranks that choose differently run slowly or "
        "hang.";
  }
  return findings;
}

}  // namespace collsight
