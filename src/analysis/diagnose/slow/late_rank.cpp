#include <algorithm>

#include "analysis/diagnose/slow/slow.hpp"
#include "analysis/matching/spans.hpp"
#include "base/stats/summary.hpp"

namespace collsight {
namespace {

struct Damage {
  Nanos lost{};
  const Communicator* comm = nullptr;  ///< Where its own lateness cost most.
  std::size_t meetings = 0;            ///< That it took part in.
  std::vector<int> victims;            ///< Late only through it.
};

bool during(const Episode& episode, Nanos time) { return time >= episode.since && time <= episode.until; }

/// Waits in different groups happen side by side, so the job loses what its worst-hit rank does.
Damage assess(const Trace& trace, const Blame& blame, std::size_t culprit, const Episode& episode) {
  std::map<std::size_t, Nanos> by_group;
  std::map<std::size_t, Nanos> own_by_group;
  std::map<std::size_t, Nanos> carried;
  for (const WaitCost& cost : blame.costs[culprit]) {
    // Its victims are late a little after it is.
    if (cost.time < episode.since || cost.time > episode.until + episode.typical) continue;
    by_group[cost.group] += cost.amount;
    carried[static_cast<std::size_t>(cost.through)] += cost.amount;
    if (static_cast<std::size_t>(cost.through) == culprit) own_by_group[cost.group] += cost.amount;
  }
  Damage damage;
  std::map<std::size_t, Nanos> waited;
  for (const auto& [group, amount] : by_group) {
    for (const std::size_t rank : blame.groups[group].ranks) waited[rank] += amount;
  }
  for (const auto& [rank, amount] : waited) damage.lost = std::max(damage.lost, amount - carried[rank]);

  Nanos most{};
  for (const auto& [group, amount] : own_by_group) {
    const std::vector<Nanos>& times = blame.groups[group].times;
    damage.meetings +=
        std::count_if(times.begin(), times.end(), [&](Nanos time) { return time >= episode.since; });
    if (amount >= most) damage.comm = blame.groups[group].comm;
    most = std::max(most, amount);
  }
  constexpr int kLeastVictimPart = 4;
  for (const auto& [rank, amount] : carried) {
    if (rank != culprit && kLeastVictimPart * amount >= damage.lost)
      damage.victims.push_back(trace.ranks[rank].rank);
  }
  return damage;
}

std::string throttle_reasons(const Rank& rank, const Episode& episode) {
  std::string reasons;
  for (const Reading& reading : rank.readings) {
    const std::string_view now = format::field(reading.fields, "throttle");
    if (format::field(reading.fields, "kind") != "gpu" || reading.time > episode.until) continue;
    const bool throttled = !now.empty() && now != "none" && now.find("idle") == std::string_view::npos;
    if (throttled || !during(episode, reading.time)) reasons = throttled ? now : "";
  }
  return reasons;
}

/// Tells a rank whose kernels ran longer from one whose GPU stood idle.
void add_compute_times(const Trace& trace, const Rank& rank, const Episode& episode, Nanos lost,
                       LateRank& late) {
  constexpr std::size_t kEnoughPeers = 15;
  std::vector<Nanos> others;
  for (const Rank& other : trace.ranks) {
    if (&other == &rank || other.activities.empty() || others.size() == kEnoughPeers) continue;
    others.push_back(compute_spans(trace, other).within(episode.since, episode.until));
  }
  if (rank.activities.empty() || others.empty()) return;
  const Nanos own = compute_spans(trace, rank).within(episode.since, episode.until);
  const Nanos usual = lower_median(others);
  late.compute = own;
  late.usual_compute = usual;
  late.slow_kernels = 2 * (own - usual) >= std::min(episode.total, lost);
}

Finding describe(const Trace& trace, const Matches& matches, const Blame& blame, std::size_t culprit,
                 const Episode& episode) {
  const Rank& rank = trace.ranks[culprit];
  const Damage damage = assess(trace, blame, culprit, episode);
  Finding finding = finding_against(trace, Cause::late_rank, {rank.rank});
  if (damage.comm != nullptr) finding.comm = damage.comm->id;
  finding.since = episode.since;
  finding.lost = damage.lost;
  LateRank late{.run_time = matches.steady_time(),
                .late = episode.count,
                .collectives = std::max(damage.meetings, episode.count),
                .typical_lag = episode.typical,
                .victims = damage.victims,
                .clock_error = trace.clocks[rank.clock].error,
                .throttled = throttle_reasons(rank, episode),
                .has_gpu = rank.library != "mpi"};
  add_compute_times(trace, rank, episode, damage.lost, late);
  finding.detail = std::move(late);
  return finding;
}

}  // namespace

std::vector<Finding> find_late_ranks(const Trace& trace, const Matches& matches, const Blame& blame) {
  std::vector<Finding> findings;
  for (std::size_t rank = 0; rank < trace.ranks.size(); ++rank) {
    if (const std::optional<Episode> episode =
            significant_episode(blame.charges, rank, matches.steady_time())) {
      findings.push_back(describe(trace, matches, blame, rank, *episode));
    }
  }
  return findings;
}

}  // namespace collsight
