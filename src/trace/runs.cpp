#include "trace/runs.hpp"

#include <algorithm>
#include <numeric>

#include "base/transformed.hpp"

namespace collsight {
namespace {

using format::field;

Nanos wall_start(const ProcessWriters& process) {
  return process.front().shared.first_seen + process.front().wall_offset;
}

struct ClockSpan {
  Nanos start = Nanos::max();
  Nanos end = Nanos::min();

  void add(const Rank& process, Nanos offset) {
    start = std::min(start, process.first_seen + offset);
    end = std::max(end, process.last_seen + offset);
  }
};

/// When some processes ran, and their launchers' counts of restarts.
struct Lifetime {
  explicit Lifetime(std::span<const ProcessWriters> processes) { add(processes); }

  void add(std::span<const ProcessWriters> processes) {
    for (const ProcessWriters& process : processes) {
      counts.insert(std::string(field(process.front().process, "attempt")));
      const std::optional<std::string> boot = boot_of(process.front().process);
      for (const WriterTrace& writer : process) {
        wall.add(writer.shared, writer.wall_offset);
        if (boot) by_boot[*boot].add(writer.shared, Nanos{});
      }
    }
  }

  /// This and the other on one clock: that of a boot which they share, since it is never set back.
  [[nodiscard]] std::pair<ClockSpan, ClockSpan> beside(const Lifetime& other) const {
    for (const auto& [boot, theirs] : other.by_boot) {
      if (const auto own = by_boot.find(boot); own != by_boot.end()) return {own->second, theirs};
    }
    return {wall, other.wall};
  }

  /// Counts that differ are not enough: each agent of an elastic job keeps its own.
  [[nodiscard]] bool is_across_a_restart_from(const Lifetime& other) const {
    const auto [own, theirs] = beside(other);
    return (own.end < theirs.start || theirs.end < own.start) &&
           std::ranges::find_first_of(counts, other.counts) == counts.end();
  }

  std::set<std::string> counts;
  ClockSpan wall;
  std::map<std::string, ClockSpan> by_boot;
};

std::vector<ProcessWriters> group_by_process(std::vector<WriterTrace> writers) {
  std::ranges::stable_sort(writers, {},
                           [](const auto& each) { return each.shared.first_seen + each.wall_offset; });
  std::map<std::array<std::string, 3>, std::size_t> places;
  std::vector<ProcessWriters> processes;
  for (WriterTrace& writer : writers) {
    const std::array key{std::string(field(writer.process, "clock")),
                         std::string(field(writer.process, "pid")),
                         std::string(field(writer.process, "started"))};
    const auto [place, is_new] = places.try_emplace(key, processes.size());
    if (is_new) processes.emplace_back();
    processes[place->second].push_back(std::move(writer));
  }
  for (ProcessWriters& process : processes)
    std::ranges::stable_sort(process, {}, [](const WriterTrace& each) { return each.shared.first_seen; });
  return processes;
}

/// Processes that share a communicator are one run, unless that id was used by two runs.
std::vector<RecordedRun> join_by_communicator(std::vector<ProcessWriters> processes) {
  std::map<std::uint64_t, std::multimap<int, std::size_t>> users;
  for (std::size_t at = 0; at < processes.size(); ++at) {
    std::set<std::pair<std::uint64_t, int>> own;
    for (const WriterTrace& writer : processes[at]) {
      for (const Membership& each : writer.memberships) own.emplace(each.id, each.member.comm_rank);
    }
    for (const auto& [id, comm_rank] : own) users[id].emplace(comm_rank, at);
  }
  std::vector<std::size_t> leader(processes.size());
  std::iota(leader.begin(), leader.end(), 0);
  const auto leader_of = [&leader](std::size_t at) {
    while (leader[at] != at) at = leader[at] = leader[leader[at]];
    return at;
  };
  for (const auto& [id, ranks] : users) {
    if (std::ranges::adjacent_find(ranks, {}, [](const auto& user) { return user.first; }) != ranks.end())
      continue;
    for (const auto& [comm_rank, at] : ranks) {
      const std::size_t a = leader_of(at);
      const std::size_t b = leader_of(ranks.begin()->second);
      leader[std::max(a, b)] = std::min(a, b);
    }
  }
  std::vector<RecordedRun> parts(processes.size());
  for (std::size_t at = 0; at < processes.size(); ++at)
    parts[leader_of(at)].push_back(std::move(processes[at]));
  std::erase_if(parts, [](const RecordedRun& part) { return part.empty(); });
  return parts;
}

/// Workers that a job spawns for itself all inherit the rank of the process that spawned them.
void forget_inherited_ranks(RecordedRun& part) {
  std::set<std::string> seen;
  const auto is_repeated = [&seen](const ProcessWriters& process) {
    const std::string_view rank = field(process.front().process, "rank");
    return !rank.empty() && !seen.emplace(rank).second;
  };
  if (std::ranges::none_of(part, is_repeated)) return;
  for (ProcessWriters& process : part) {
    for (WriterTrace& writer : process) {
      writer.process.erase("rank");
      writer.process.erase("ranks");
    }
  }
}

/// Where to cut `parts`, which are by start, so that two with the same rank come apart: at the longest pause
/// between those two. Or else at a restart.
std::optional<std::size_t> find_cut(std::span<const RecordedRun> parts) {
  const auto cut_between = [parts](std::size_t other, std::size_t at) {
    const auto pause = [parts](std::size_t before) {
      return wall_start(parts[before].front()) - wall_start(parts[before - 1].front());
    };
    std::size_t cut = at;
    for (std::size_t each = other + 1; each < at; ++each) cut = pause(each) > pause(cut) ? each : cut;
    return cut;
  };
  std::map<int, std::size_t> holder;
  Lifetime so_far(parts.front());
  for (std::size_t at = 0; at < parts.size(); ++at) {
    for (const ProcessWriters& process : parts[at]) {
      for (const auto& [slot, rank] : ranks_of_slots(process)) {
        if (const std::size_t other = holder.try_emplace(rank, at).first->second; other != at)
          return cut_between(other, at);
      }
    }
    if (so_far.is_across_a_restart_from(Lifetime(parts[at]))) return at;
    so_far.add(parts[at]);
  }
  return std::nullopt;
}

std::vector<RecordedRun> cut_into_runs(std::vector<ProcessWriters> processes) {
  std::vector<RecordedRun> parts = join_by_communicator(std::move(processes));
  std::ranges::for_each(parts, forget_inherited_ranks);
  std::vector<RecordedRun> runs;
  for (std::span<RecordedRun> left = parts; !left.empty();) {
    const std::size_t length = find_cut(left).value_or(left.size());
    RecordedRun& run = runs.emplace_back();
    for (RecordedRun& part : left.first(length)) std::ranges::move(part, std::back_inserter(run));
    left = left.subspan(length);
  }
  return runs;
}

}  // namespace

RunStart start_of(const RecordedRun& run) {
  const Lifetime lifetime(run);
  RunStart start{.job = std::string(field(run.front().front().process, "job")),
                 .wall = wall_start(run.front())};
  if (lifetime.counts.size() == 1) start.restarts = to_number<int>(*lifetime.counts.begin());
  for (const auto& [boot, span] : lifetime.by_boot) start.by_boot[boot] = span.start;
  return start;
}

bool has_communicators(const ProcessWriters& process) {
  return std::ranges::any_of(process, [](const WriterTrace& writer) { return !writer.memberships.empty(); });
}

bool has_ranks(const RecordedRun& run) {
  return std::ranges::any_of(run, [](const ProcessWriters& each) { return !ranks_of_slots(each).empty(); });
}

std::map<int, int> ranks_of_slots(const ProcessWriters& process) {
  std::map<int, const Membership*> largest;
  std::optional<int> launched;
  for (const WriterTrace& writer : process) {
    if (const auto rank = number_field(writer.process, "rank"); rank && *rank < kMostRanks) launched = rank;
    for (const Membership& each : writer.memberships) {
      const Membership*& best = largest[each.slot];
      if (best == nullptr || each.size > best->size) best = &each;
    }
  }
  const auto is_alone = [](const auto& slot) { return slot.second->size == 1; };
  if (!std::ranges::all_of(largest, is_alone)) std::erase_if(largest, is_alone);

  if (launched && largest.size() <= 1) return {{largest.empty() ? 0 : largest.begin()->first, *launched}};
  std::map<int, int> ranks;
  for (const auto& [slot, membership] : largest) ranks[slot] = membership->member.comm_rank;
  return ranks;
}

std::vector<RecordedRun> split_into_runs(std::vector<WriterTrace> writers) {
  std::vector<ProcessWriters> processes = group_by_process(std::move(writers));
  // Those with no communicator are launchers, the ranks' children, or ranks that never got that far.
  auto others = std::stable_partition(processes.begin(), processes.end(), has_communicators);
  if (others == processes.begin()) others = processes.end();
  std::vector<ProcessWriters> rest(std::make_move_iterator(others), std::make_move_iterator(processes.end()));
  processes.erase(others, processes.end());

  std::vector<RecordedRun> runs = cut_into_runs(std::move(processes));
  const std::vector<Lifetime> lifetimes(runs.begin(), runs.end());
  std::vector<ProcessWriters> of_other_attempts;
  for (ProcessWriters& process : rest) {
    const Lifetime own(std::span(&process, 1));
    const auto distance = [&own](const Lifetime& run) {
      const auto [of_run, of_process] = run.beside(own);
      return std::pair(run.is_across_a_restart_from(own), abs(of_run.start - of_process.start));
    };
    const auto nearest = std::ranges::min_element(lifetimes, {}, distance);
    (distance(*nearest).first ? of_other_attempts : runs[nearest - lifetimes.begin()])
        .push_back(std::move(process));
  }
  std::ranges::move(cut_into_runs(std::move(of_other_attempts)), std::back_inserter(runs));
  sort_newest_first(runs, transformed(runs, start_of));
  return runs;
}

}  // namespace collsight
