#include <fmt/core.h>

#include <algorithm>

#include "analysis/diagnose/causes.hpp"
#include "analysis/diagnose/phrases.hpp"
#include "analysis/matching/spans.hpp"
#include "base/stats/summary.hpp"
#include "base/text.hpp"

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
  for (const Account::Cost& cost : blame.accounts[culprit].costs) {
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
void add_origin(const Trace& trace, const Rank& rank, const Episode& episode, Finding& finding) {
  constexpr std::size_t kEnoughPeers = 15;
  std::vector<Nanos> others;
  for (const Rank& other : trace.ranks) {
    if (&other == &rank || other.activities.empty() || others.size() == kEnoughPeers) continue;
    others.push_back(compute_spans(trace, other).within(episode.since, episode.until));
  }
  if (rank.activities.empty() || others.empty()) {
    finding.advice =
        rank.library == "mpi"
            ? "Look at what it does between collectives, and at what else runs on its CPU."
            : "Look at what it does between collectives: its input pipeline, its CPU, its GPU's clocks. "
              "Recording with --gpu-kernels tells a late CPU from slow kernels.";
    return;
  }
  const Nanos own = compute_spans(trace, rank).within(episode.since, episode.until);
  const Nanos usual = lower_median(others);
  const bool slow_kernels =
      2 * (own - usual) >= std::min(episode.total, finding.lost.value_or(episode.total));
  finding.evidence.push_back(
      fmt::format("It is late {}: meanwhile its compute kernels ran for {}, the others' for {}.",
                  slow_kernels ? "in slow kernels" : "on its CPU", show_time(own), show_time(usual)));
  finding.advice =
      slow_kernels
          ? "Look at its GPU's clocks, temperature and power, and at whether it is given more work."
          : "Its GPU stood idle, so look at its input pipeline, garbage collection and CPU affinity.";
}

Finding describe(const Trace& trace, const Matches& matches, const Blame& blame, std::size_t culprit,
                 const Episode& episode) {
  const Rank& rank = trace.ranks[culprit];
  const Damage damage = assess(trace, blame, culprit, episode);
  Finding finding = finding_against(trace, Cause::late_rank, rank.rank);
  if (damage.comm != nullptr) finding.comm = damage.comm->id;
  finding.since = episode.since;
  finding.lost = damage.lost;
  finding.summary =
      fmt::format("{} is late: it cost the others {}.", capitalised(show_rank(trace, rank.rank)),
                  show_cost(damage.lost, matches.steady_time()));
  finding.evidence.push_back(fmt::format("Late for {} of its {} collectives from {} on, typically by {}.",
                                         episode.count, std::max(damage.meetings, episode.count),
                                         show_time(episode.since), show_time(episode.typical)));
  finding.evidence.emplace_back("It spent that time outside collectives, so it was not waiting for anyone.");
  if (!damage.victims.empty()) {
    finding.evidence.push_back(
        fmt::format("Late in other groups only through waiting for it: {}.", show_ranks(damage.victims)));
  }
  if (const std::optional<Nanos> error = trace.clocks[rank.clock].error; error && *error > Nanos{}) {
    finding.evidence.push_back(fmt::format("Its host's clock is aligned to within {}.", show_time(*error)));
  }
  if (const std::string reasons = throttle_reasons(rank, episode); !reasons.empty()) {
    finding.evidence.push_back(fmt::format("Its GPU was throttled: {}.", reasons));
  }
  add_origin(trace, rank, episode, finding);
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
