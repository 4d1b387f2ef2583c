// Decides which ranks are late, and what each cost.
#include <algorithm>

#include "analysis/diagnose/slow/slow.hpp"
#include "analysis/iterations/what_if.hpp"
#include "base/stats/chance.hpp"
#include "base/stats/summary.hpp"
#include "base/transformed.hpp"

namespace collsight {
namespace {

/// Each needs a replay of its own. More share the cost of all by their delays.
constexpr std::size_t kMostReplayedAlone = 8;

struct Suspect {
  std::size_t rank = 0;
  Episode episode;
  Nanos lost{};
  Nanos measured{};      ///< Its part of what iterations grew by.
  bool follows = false;  ///< It only waits for another, in a call that is not recorded.
};

/// The longest charge of each iteration that has any: one pause can make a rank late for several calls.
std::vector<Nanos> delays_of(const Loop& loop, std::span<const Charge> charges) {
  std::map<std::size_t, Nanos> longest;
  for (const Charge& charge : charges) {
    Nanos& own = longest[loop.at(charge.end())];
    own = std::max(own, charge.amount);
  }
  return transformed(longest, [](const auto& each) { return each.second; });
}

/// Pauses that fall at random can hit one rank several times in a row. The whole run shows that others had
/// theirs.
bool only_had_its_turn(const Loop& loop, std::span<const std::vector<Nanos>> delays_by_rank,
                       const Suspect& suspect) {
  constexpr std::size_t kFewestOfOthers = 3;
  const std::vector<Nanos>& delays = delays_by_rank[suspect.rank];
  const auto is_like = [usual = weighted_median(delays)](Nanos delay) {
    return 2 * delay >= usual && delay <= 2 * usual;
  };
  const auto own = static_cast<std::size_t>(std::ranges::count_if(delays, is_like));
  const std::size_t onset = loop.at(suspect.episode.since) % loop.count();
  if (own >= kFewestOfOthers && 4 * own >= 3 * (loop.count() - onset)) return false;
  std::size_t all = 0;
  for (const std::vector<Nanos>& each : delays_by_rank)
    all += static_cast<std::size_t>(std::ranges::count_if(each, is_like));
  const auto ranks = static_cast<double>(delays_by_rank.size());
  return all - own >= kFewestOfOthers && chance_of_at_least(own, all, 1 / ranks) * ranks >= kFalseAlarmChance;
}

/// Whether the smaller delays of one rank end just as another's do, which is how a wait for it would look.
bool only_follows(const ExcessWork& excess, const Suspect& one, const Suspect& other) {
  constexpr int kLeastSmaller = 3;
  constexpr int kTogether = 20;
  const std::vector<Charge>& theirs = excess.charges[other.rank];
  if (kLeastSmaller * one.episode.total > other.episode.total) return false;
  Nanos together{};
  for (const Charge& charge : excess.charges[one.rank]) {
    const Nanos slack = charge.amount / kTogether;
    const auto near = std::ranges::lower_bound(theirs, charge.end() - slack, {}, &Charge::end);
    if (near != theirs.end() && near->end() <= charge.end() + slack) together += charge.weight();
  }
  return 2 * together >= one.episode.total;
}

/// Ranks that are late together hide each other, so each one's cost is first taken with the others mended.
/// Then they share what mending all of them saves, unless they did their harm apart.
void replay_costs(const JobModel& model, std::vector<Suspect>& suspects) {
  WhatIf change{.as_peers = std::vector<bool>(model.graph.ranks())};
  for (const Suspect& suspect : suspects) change.as_peers[suspect.rank] = true;
  const std::vector<Nanos> with_all = replay(model, change).saved_by_rank;
  Nanos sum{};
  for (Suspect& suspect : suspects) {
    suspect.lost = suspect.follows ? Nanos{} : std::min(suspect.episode.total, with_all[suspect.rank]);
    if (!suspect.follows && suspects.size() > 1 && suspects.size() <= kMostReplayedAlone) {
      change.as_peers[suspect.rank] = false;
      suspect.lost =
          std::min(suspect.lost, with_all[suspect.rank] - replay(model, change).saved_by_rank[suspect.rank]);
      change.as_peers[suspect.rank] = true;
    }
    if (share(suspect.lost, model.matches.steady_time()) < kLeastRunShare) suspect.lost = {};
    sum += suspect.lost;
  }
  for (Suspect& suspect : suspects)
    suspect.lost = scaled(suspect.lost, std::min(1.0, share(with_all[suspect.rank], sum)));
}

Nanos charged_in(std::span<const Charge> charges, const Loop& loop, IterationRange range) {
  Nanos total{};
  for (const Charge& charge : charges)
    total += range.holds(loop.at(charge.end())) ? charge.weight() : Nanos{};
  return total;
}

/// How much more a rank had over its peers in each iteration of a spell than before, if that is new.
Nanos growth_in(const SlowSpell& spell, const Loop& loop, std::span<const Charge> charges, std::size_t rank) {
  const auto excess = [&](IterationRange range, const std::vector<RankLoad>& loads) {
    return loads.empty() ? charged_in(charges, loop, range) / range.size() : loads[rank].excess;
  };
  const Nanos before = std::max(Nanos{}, excess(spell.before, spell.usual_loads));
  const Nanos now = excess(spell.during, spell.loads);
  return now >= 2 * before ? now - before : Nanos{};
}

/// Where iterations slowed as suspects became late, the job's own clock gives the cost. True if they did.
bool take_measured_cost(SlowSpell& spell, const JobModel& model, const ExcessWork& excess,
                        std::vector<Suspect>& suspects) {
  std::vector<Nanos> growths;
  Nanos sum{};
  for (const Suspect& suspect : suspects) {
    const Nanos growth = growth_in(spell, *model.loop, excess.charges[suspect.rank], suspect.rank);
    sum += growths.emplace_back(2 * growth >= spell.rise() ? growth : Nanos{});
    if (suspect.lost > Nanos{}) spell.explained = std::clamp(growth, spell.explained, spell.rise() / 2);
  }
  if (sum > Nanos{}) spell.explained = {};
  for (std::size_t at = 0; at < suspects.size(); ++at) {
    if (growths[at] == Nanos{}) continue;
    Suspect& suspect = suspects[at];
    const Nanos inside = charged_in(excess.charges[suspect.rank], *model.loop, spell.during);
    suspect.lost = scaled(suspect.lost, std::max(0.0, 1 - share(inside, suspect.episode.total)));
    suspect.measured += scaled(spell.lost(), share(growths[at], sum));
  }
  return sum > Nanos{};
}

/// What the pauses that were a rank's doing added to their iterations.
Nanos its_pauses(const JobModel& model, std::span<const Charge> charges) {
  Nanos total{};
  const Nanos usual = model.loop ? lower_median(model.loop->times) : Nanos{};
  for (const std::size_t at : model.paces.pauses) {
    const Nanos pause = model.loop->times[at] - usual;
    if (2 * charged_in(charges, *model.loop, {at, at + 1}) >= pause) total += pause;
  }
  return total;
}

/// Recorded kernels show the work that a replay cannot see. Ranks that are slow together share its cost.
void take_cost_from_kernels(Nanos all_lost, Finding& finding) {
  LateRank& late = std::get<LateRank>(finding.detail);
  if (!late.at_least || !late.slow_kernels || !late.compute || !late.usual_compute) return;
  const Nanos lost = finding.lost.value_or(Nanos{});
  finding.lost = std::max(lost, scaled(*late.compute - *late.usual_compute, share(lost, all_lost)));
  late.at_least = false;
}

/// Such ranks and their proxy threads spin, and can take all the CPUs. One then loses a turn now and then.
bool are_threads_on_one_gpu(const Trace& trace) {
  const Rank& first = trace.ranks.front();
  return !first.gpu.empty() && std::ranges::all_of(trace.ranks, [&first](const Rank& rank) {
    return rank.gpu == first.gpu && rank.pid == first.pid;
  });
}

}  // namespace

std::vector<Finding> find_late_ranks(const JobModel& model, const ExcessWork& excess,
                                     std::vector<SlowSpell>& spells) {
  std::vector<Suspect> suspects;
  for (std::size_t rank = 0; rank < excess.charges.size(); ++rank) {
    if (const std::optional<Episode> episode =
            significant_episode(excess.charges, rank, model.matches.steady_time()))
      suspects.push_back({rank, *episode, episode->total});
  }
  if (model.loop && !suspects.empty()) {
    const std::vector<std::vector<Nanos>> delays =
        transformed(excess.charges,
                    [&model](std::span<const Charge> charges) { return delays_of(*model.loop, charges); });
    std::erase_if(suspects,
                  [&](const Suspect& each) { return only_had_its_turn(*model.loop, delays, each); });
  }
  if (suspects.empty()) return {};
  const Suspect worst = std::ranges::max(suspects, {}, &Suspect::lost);
  for (Suspect& suspect : suspects) suspect.follows = only_follows(excess, suspect, worst);
  if (model.is_whole) replay_costs(model, suspects);
  std::erase_if(suspects, std::mem_fn(&Suspect::follows));
  std::vector<SlowSpell> unexplained;
  for (SlowSpell& spell : spells) {
    if (!take_measured_cost(spell, model, excess, suspects)) unexplained.push_back(std::move(spell));
  }
  spells = std::move(unexplained);

  // A rank beside one that has no recording is always a little late, through waits that cannot be followed.
  const bool lacks_ranks = !model.is_whole && !model.trace.missing_ranks().empty();
  const Nanos least = lacks_ranks                           ? scaled(model.run_time(), kLeastUnevenShare)
                      : are_threads_on_one_gpu(model.trace) ? kLongDelay
                                                            : Nanos{};
  std::vector<Finding> findings;
  Nanos all_lost{};
  for (Suspect& suspect : suspects) {
    if (suspect.lost > Nanos{})
      suspect.lost = std::max(suspect.lost, its_pauses(model, excess.charges[suspect.rank]));
    suspect.lost += suspect.measured;
    if (suspect.lost <= least) continue;
    all_lost += suspect.lost;
    LateRank& late = std::get<LateRank>(
        findings.emplace_back(late_in_calls(model, excess, suspect.rank, suspect.episode, suspect.lost))
            .detail);
    late.measured = suspect.measured > Nanos{};
    late.at_least = !late.measured && model.understates();
    const auto is_a_sample = [](const Charge& charge) { return charge.stands_for > 1; };
    late.estimated = !late.measured && std::ranges::any_of(excess.charges[suspect.rank], is_a_sample);
  }
  for (Finding& finding : findings) take_cost_from_kernels(all_lost, finding);
  return findings;
}

}  // namespace collsight
