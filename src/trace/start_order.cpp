#include "trace/start_order.hpp"

#include <algorithm>
#include <set>

#include "base/text.hpp"

namespace collsight {
namespace {

/// For each run, those that are known to have begun before it.
using EarlierRuns = std::vector<std::vector<std::size_t>>;

void order_by_boots(std::span<const RunStart> starts, EarlierRuns& earlier) {
  std::map<std::string_view, std::set<std::pair<Nanos, std::size_t>>> boots;
  for (std::size_t at = 0; at < starts.size(); ++at) {
    for (const auto& [boot, time] : starts[at].by_boot) boots[boot].emplace(time, at);
  }
  for (const auto& [boot, runs] : boots) {
    for (auto before = runs.begin(), run = std::next(before); run != runs.end(); before = run++)
      earlier[run->second].push_back(before->second);
  }
}

void order_by_restarts(std::span<const RunStart> starts, EarlierRuns& earlier) {
  std::map<std::string_view, std::multimap<std::optional<int>, std::size_t>> jobs;
  for (std::size_t at = 0; at < starts.size(); ++at) jobs[starts[at].job].emplace(starts[at].restarts, at);
  for (const auto& [job, runs] : jobs) {
    // A count that comes twice was begun again, by a new launcher under the same job id.
    const auto count_of = [](const auto& run) { return run.first; };
    if (!runs.begin()->first || std::ranges::adjacent_find(runs, {}, count_of) != runs.end()) continue;
    for (auto before = runs.begin(), run = std::next(before); run != runs.end(); before = run++) {
      const auto is_shared = [&](const auto& boot) {
        return starts[before->second].by_boot.contains(boot.first);
      };
      if (std::ranges::none_of(starts[run->second].by_boot, is_shared))
        earlier[run->second].push_back(before->second);
    }
  }
}

}  // namespace

std::optional<std::string> boot_of(const format::Fields& process) {
  const std::string_view clock = format::field(process, "clock");
  const std::vector<std::string_view> parts = split(clock, '/');
  return parts.size() > 1 && !parts[1].empty() ? std::optional(std::string(clock)) : std::nullopt;
}

std::vector<std::size_t> newest_first_order(std::span<const RunStart> starts) {
  EarlierRuns earlier(starts.size());
  order_by_boots(starts, earlier);
  order_by_restarts(starts, earlier);
  std::vector<std::size_t> later_left(starts.size());
  for (const std::vector<std::size_t>& runs : earlier) {
    for (const std::size_t run : runs) ++later_left[run];
  }

  // The last of these is next. It still has a later run only where the evidence goes round in a circle, as
  // when two jobs began at once on the same hosts.
  const auto key_of = [&](std::size_t at) { return std::tuple(later_left[at] == 0, starts[at].wall, at); };
  std::set<std::tuple<bool, Nanos, std::size_t>> left;
  for (std::size_t at = 0; at < starts.size(); ++at) left.insert(key_of(at));
  std::vector<std::size_t> order;
  while (!left.empty()) {
    order.push_back(std::get<std::size_t>(left.extract(std::prev(left.end())).value()));
    for (const std::size_t run : earlier[order.back()]) {
      if (left.erase(key_of(run)) == 0) continue;
      --later_left[run];
      left.insert(key_of(run));
    }
  }
  return order;
}

}  // namespace collsight
