#include <algorithm>

#include "analysis/diagnose/setup/setup.hpp"

namespace collsight {
namespace {

/// Whether the setting names a host's own devices and files, or only steers logging.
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

using ValuesByText = std::map<std::optional<std::string>, SettingValue>;

/// In a tie, a setting that is not made, or else the lowest rank's, is the usual one.
DifferingSetting most_usual_first(const std::string& name, const ValuesByText& values) {
  DifferingSetting setting{name};
  for (const auto& [text, value] : values) setting.values.push_back({text, value.ranks, value.hosts});
  std::ranges::stable_sort(setting.values, std::greater<>(), [](const SettingValue& value) {
    return std::tuple(value.ranks.size(), value.hosts.size(), !value.value,
                      value.ranks.empty() ? 0 : -value.ranks.front());
  });
  return setting;
}

std::vector<int> odd_ranks(const DifferingSetting& setting) {
  std::vector<int> odd;
  for (const SettingValue& value : std::span(setting.values).subspan(1))
    odd.insert(odd.end(), value.ranks.begin(), value.ranks.end());
  std::ranges::sort(odd);
  return odd;
}

/// NCCL prints a setting only where it reads it, so a process that lacks one may still have it.
std::optional<Finding> find_differences(std::span<const LoggedProcess* const> job) {
  std::set<int> ranks;
  std::map<std::string, ValuesByText> settings;
  for (const LoggedProcess* process : job) {
    // Old logs have no id to tell jobs apart, and a rank that comes twice shows that there are several.
    if (process->rank && !ranks.insert(*process->rank).second) return std::nullopt;
    const auto add = [&](const std::string& name, const std::string& text) {
      SettingValue& value = settings[name][text];
      if (process->rank) value.ranks.push_back(*process->rank);
      value.hosts.insert(process->host);
    };
    if (!process->version.empty()) add("nccl_version", process->version);
    for (const auto& [name, text] : process->settings) {
      if (!may_differ_between_ranks(name)) add(name, text);
    }
  }
  DifferingSettings differing;
  for (const auto& [name, values] : settings) {
    if (values.size() > 1) differing.settings.push_back(most_usual_first(name, values));
  }
  if (differing.settings.empty()) return std::nullopt;
  const DifferingSetting& first = differing.settings.front();
  const std::set<std::string>& odd_hosts = first.values.back().hosts;
  return Finding{.cause = Cause::settings_differ,
                 .ranks = odd_ranks(first),
                 .host = odd_hosts.size() == 1 ? *odd_hosts.begin() : "",
                 .detail = differing};
}

}  // namespace

std::vector<Finding> find_differing_settings(const Trace& trace) {
  std::set<std::string> names;
  for (const Rank& rank : trace.ranks) {
    for (const auto& [name, value] : rank.settings) {
      if (!may_differ_between_ranks(name)) names.insert(name);
    }
  }
  std::map<std::vector<int>, DifferingSettings> odd_ones;
  for (const std::string& name : names) {
    ValuesByText values;
    for (const Rank& rank : trace.ranks) {
      const auto found = rank.settings.find(name);
      const bool has_value = found != rank.settings.end();
      // A version that could not be read is unknown, not different.
      if (rank.library.empty() || (!has_value && name.ends_with("_version"))) continue;
      values[has_value ? std::optional(found->second) : std::nullopt].ranks.push_back(rank.rank);
    }
    if (values.size() < 2) continue;
    const DifferingSetting setting = most_usual_first(name, values);
    odd_ones[odd_ranks(setting)].settings.push_back(setting);
  }
  std::vector<Finding> findings;
  for (const auto& [ranks, settings] : odd_ones)
    findings.emplace_back(finding_against(trace, Cause::settings_differ, ranks)).detail = settings;
  return findings;
}

std::vector<Finding> find_differing_settings(const DebugLog& log) {
  std::map<std::pair<std::string, int>, std::vector<const LoggedProcess*>> jobs;
  for (const LoggedProcess& process : log.processes) {
    if (process.ranks > 0) jobs[{process.job, process.ranks}].push_back(&process);
  }
  std::vector<Finding> findings;
  for (const auto& [id, job] : jobs) {
    if (std::optional<Finding> finding = find_differences(job)) findings.push_back(*std::move(finding));
  }
  return findings;
}

}  // namespace collsight
