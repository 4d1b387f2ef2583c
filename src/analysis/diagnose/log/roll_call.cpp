#include "analysis/diagnose/log/roll_call.hpp"

#include <algorithm>

#include "analysis/diagnose/log/log.hpp"
#include "base/lookup.hpp"
#include "base/transformed.hpp"

namespace collsight {
namespace {

/// Ranks begin a call, and so time out, within about this long of each other.
constexpr std::chrono::seconds kTimeToReport{5};
/// For each rank that silence accuses, so many must report. Fewer could be a paste that happens to lack it.
constexpr std::size_t kReportsForEachSilent = 3;

/// A group's ranks are equally far apart.
struct GroupSpacing {
  int first = 0;  ///< The job-wide rank of its rank 0.
  int stride = 0;
};

std::optional<GroupSpacing> spacing_of(const LoggedGroup& group) {
  const auto& [low, first] = *group.waits.begin();
  const auto& [high, last] = *group.waits.rbegin();
  if (last->group_rank <= first->group_rank) return std::nullopt;
  const std::int64_t stride = (high - low) / (last->group_rank - first->group_rank);
  const std::int64_t base = low - stride * first->group_rank;
  const bool fits = std::ranges::all_of(
      group.waits, [&](const auto& each) { return each.first == base + stride * each.second->group_rank; });
  return fits && base >= 0 ? std::optional(GroupSpacing{static_cast<int>(base), static_cast<int>(stride)})
                           : std::nullopt;
}

/// A report whose second line is lost has no group. It is taken to be of the only one that others name.
std::string only_group_of(const JobLog& log) {
  std::set<std::string> named;
  for (const WatchdogReport& each : log.reports) {
    if (each.kind != ReportKind::signalled && !each.group.empty()) named.insert(each.group);
  }
  return named.size() == 1 ? *named.begin() : "";
}

void add_groups(const JobLog& log, RollCall& roll) {
  const std::string only_group = only_group_of(log);
  std::map<std::pair<bool, std::string>, std::size_t> places;
  for (const WatchdogReport& report : log.reports) {
    if (!report.by.rank || report.kind == ReportKind::signalled) continue;
    const auto [place, is_new] = places.try_emplace(
        {report.in_set_up, report.group.empty() ? only_group : report.group}, places.size());
    if (is_new) roll.groups.push_back({place->second});
    const auto [own, is_first] = roll.groups[place->second].waits.try_emplace(*report.by.rank, &report);
    roll.waiting[*report.by.rank] += is_first ? 1 : 0;
    if (is_numbered_alike(&report) && is_numbered_alike(own->second) && report.seq < own->second->seq)
      own->second = &report;
  }
}

bool is_in_sight(const JobLog& log, int rank) {
  const int first = rank / kUsualRanksOfHost * kUsualRanksOfHost;
  const auto next = log.ranks.lower_bound(first);
  return next != log.ranks.end() && next->first < first + kUsualRanksOfHost;
}

/// Whether the job ran on for long enough that each of these would have reported a wait.
bool had_time(const JobLog& log, const RollCall& roll, const std::vector<int>& ranks) {
  const WatchdogReport* first = first_timeout(log);
  const bool lasted = first != nullptr && first->line.time && !log.exits.empty() &&
                      log.exits.front().line.time &&
                      *log.exits.front().line.time - *first->line.time >= kTimeToReport;
  return lasted || std::ranges::all_of(ranks, [&roll](int rank) { return roll.signalled.contains(rank); });
}

/// Whether the job was ended in the very second of its first time-out, when a rank that began to wait a
/// moment later had not reported yet. One that answered the dump signal has shown where it stands.
bool was_cut_off(const JobLog& log, const RollCall& roll, int rank) {
  const WatchdogReport* first = first_timeout(log);
  if (first == nullptr || !first->line.time || roll.signalled.contains(rank)) return false;
  // A launcher stops only the ranks of its own host.
  const std::string host = log.host_of(rank);
  const LoggedExit* exit = first_where(
      log.exits, [rank](const LoggedExit& each) { return each.by.rank == rank && each.line.time; });
  if (exit == nullptr) {
    exit = first_where(log.exits, [&host](const LoggedExit& each) {
      return each.line.time && (host.empty() || each.by.host.empty() || is_same_host(host, each.by.host));
    });
  }
  return exit != nullptr && exit->line.time && *exit->line.time - *first->line.time == std::chrono::seconds{};
}

bool silence_accuses(const JobLog& log, const RollCall& roll, const std::vector<int>& silent) {
  const std::size_t waiting = roll.waiting.size() + roll.pending.size();
  if (silent.empty() || silent.size() > waiting) return false;
  if (silent.size() == 1) {
    const int rank = silent.front();
    const auto may_have_it = [rank](const LoggedGroup& group) { return group.may_have(rank); };
    if (was_cut_off(log, roll, rank)) return false;
    // A paste that lacks one rank can make the job seem to have five.
    return (roll.groups.empty() || std::ranges::any_of(roll.groups, may_have_it)) &&
           (log.world_is_known || roll.signalled.contains(rank) ||
            (waiting >= kReportsForEachSilent && log.world % 2 == 0));
  }
  // They may be a group of their own, which nobody waits for.
  const bool are_awaited = std::ranges::any_of(roll.groups, [&roll](const LoggedGroup& group) {
    return group.is_like_the_job() &&
           (group.oldest().is_in_default_group() || group.waits.size() == roll.waiting.size());
  });
  const std::string host = log.host_of(silent.front());
  const auto is_there = [&](int rank) { return log.host_of(rank) == host; };
  const bool are_a_host =
      !host.empty() && std::ranges::all_of(silent, is_there) &&
      std::ranges::none_of(roll.waiting, [&](const auto& each) { return is_there(each.first); });
  return are_awaited && had_time(log, roll, silent) &&
         (are_a_host || kReportsForEachSilent * silent.size() <= waiting);
}

/// Where only some of a job's groups have timed out, the numbers that one of them lacks show its absent
/// members.
std::vector<int> gaps_in(const LoggedGroup& group, const JobLog& log, const RollCall& roll) {
  const std::optional<GroupSpacing> spacing = spacing_of(group);
  const WatchdogReport& last = *group.waits.rbegin()->second;
  const std::size_t size = last.group_rank + std::size_t{1};
  const bool is_a_part = !group.is_like_the_job() || (last.group_is_named && !last.is_in_default_group());
  if (!spacing || !is_a_part || size % 2 != 0 ||
      kReportsForEachSilent * (size - group.waits.size()) > group.waits.size())
    return {};
  std::vector<int> gaps;
  for (int rank = spacing->first; rank < last.by.rank; rank += spacing->stride) {
    if (!roll.waiting.contains(rank) && !roll.pending.contains(rank) && is_in_sight(log, rank))
      gaps.push_back(rank);
  }
  const bool could_report =
      gaps.size() == 1 ? !was_cut_off(log, roll, gaps.front()) : had_time(log, roll, gaps);
  return could_report ? gaps : std::vector<int>{};
}

}  // namespace

bool is_numbered_alike(const WatchdogReport* report) {
  return report->seq && !is_send_or_recv(report->function) && !report->operation.starts_with("recv") &&
         report->operation != "coalesced";
}

CallPlace place_of(const WatchdogReport& report, std::uint64_t group) {
  if (report.in_set_up) return {};
  CallPlace place{.comm = group,
                  .process_group = report.group.empty() ? "no group named" : "group " + report.group,
                  .operation = report.operation.empty() ? "call" : report.operation,
                  .seq = report.seq.value_or(-1)};
  if (!report.description.empty() && report.description != "undefined")
    place.process_group += ", " + report.description;
  if (report.function != Collective::unknown) place.operation = name(report.function);
  return place;
}

std::vector<const WatchdogReport*> LoggedGroup::reports() const {
  return transformed(waits, [](const auto& each) { return each.second; });
}

const WatchdogReport& LoggedGroup::oldest() const {
  return *std::ranges::min(reports(), {}, &WatchdogReport::seq);
}

bool LoggedGroup::is_like_the_job() const {
  return std::ranges::all_of(waits, [](const auto& each) { return each.second->group_rank == each.first; });
}

bool LoggedGroup::is_one_group() const {
  std::set<int> numbers;
  return is_like_the_job() || std::ranges::all_of(waits, [&numbers](const auto& each) {
           return each.second->group_is_named && numbers.insert(each.second->group_rank).second;
         });
}

bool LoggedGroup::may_have(int rank) const {
  const std::optional<GroupSpacing> spacing = is_one_group() ? spacing_of(*this) : std::nullopt;
  return !spacing || (rank >= spacing->first && (rank - spacing->first) % spacing->stride == 0);
}

RollCall take_roll_call(const JobLog& log) {
  RollCall roll;
  add_groups(log, roll);
  for (const WatchdogReport& report : log.reports) {
    if (!report.by.rank || report.kind != ReportKind::signalled || !report.enqueued) continue;
    roll.signalled.try_emplace(*report.by.rank, &report);
    if (report.enqueued > report.completed && !roll.waiting.contains(*report.by.rank))
      roll.pending.insert(*report.by.rank);
  }
  std::vector<int> silent;
  for (int rank = 0; rank < log.world; ++rank) {
    if (roll.waiting.contains(rank) || roll.pending.contains(rank)) continue;
    roll.unheard.push_back(rank);
    if (is_in_sight(log, rank)) silent.push_back(rank);
  }
  const auto has_rank = [](const WatchdogReport& each) { return each.by.rank.has_value(); };
  if (log.dropped > 0 || log.hides_repeats || !std::ranges::all_of(log.reports, has_rank)) return roll;
  if (silence_accuses(log, roll, silent)) {
    roll.silent = std::move(silent);
  } else {
    for (LoggedGroup& group : roll.groups) group.gaps = gaps_in(group, log, roll);
  }
  return roll;
}

}  // namespace collsight
