#include "analysis/diagnose/slow/episode.hpp"

#include <algorithm>
#include <numeric>

#include "base/stats/chance.hpp"
#include "base/stats/summary.hpp"

namespace collsight {
namespace {

/// A burst lasts while its charges take more than this share of the time: half of a 10% slow-down's.
constexpr double kBurstShare = 0.045;
/// Bursts smaller than this share of the largest are noise beside it.
constexpr double kLeastBurst = 0.2;
/// How many times the typical peer's total a culprit has.
constexpr double kLeastExcess = 3;

constexpr double kLeastStallExcess = 5;

struct Burst {
  std::span<const Charge> charges;
  Nanos total{};
};

std::vector<Burst> find_bursts(std::span<const Charge> left) {
  std::vector<Burst> bursts;
  while (!left.empty()) {
    Burst best{left.first(1), left.front().weight()};
    Nanos best_score = Nanos::min();
    Nanos total{};
    for (std::size_t at = 0; at < left.size(); ++at) {
      const Nanos allowance = scaled(left[at].time - left.front().time, kBurstShare);
      if (total < allowance) break;
      total += left[at].weight();
      if (total - allowance <= best_score) continue;
      best_score = total - allowance;
      best = {left.first(at + 1), total};
    }
    bursts.push_back(best);
    left = left.subspan(best.charges.size());
  }
  return bursts;
}

struct ChargeTotals {
  std::size_t count = 0;  ///< Of charges like the episode's own.
  Nanos total{};
  Nanos settled{};  ///< The part after warm-up that was really seen.
};

ChargeTotals tally(std::span<const Charge> charges, const Episode& episode) {
  ChargeTotals sum;
  auto charge = std::partition_point(charges.begin(), charges.end(),
                                     [&episode](const Charge& each) { return each.time < episode.since; });
  for (; charge != charges.end() && charge->time < episode.until; ++charge) {
    sum.total += charge->weight();
    if (!charge->early) sum.settled += charge->amount;
    if (2 * charge->amount >= episode.typical) ++sum.count;
  }
  return sum;
}

bool matters(const Episode& episode, Nanos run_time) {
  const Nanos repeated = episode.total - episode.lone;
  return share(repeated, run_time) >= kLeastRunShare &&
         (share(repeated, episode.until - episode.since) >= kBurstShare || episode.typical >= kLongDelay);
}

}  // namespace

Nanos weighted_median(std::vector<Nanos> amounts) {
  std::sort(amounts.begin(), amounts.end());
  const Nanos all = std::accumulate(amounts.begin(), amounts.end(), Nanos{});
  Nanos below{};
  for (const Nanos amount : amounts) {
    below += amount;
    if (2 * below >= all) return amount;
  }
  return {};
}

std::optional<Episode> find_episode(std::span<const Charge> charges) {
  std::vector<Burst> bursts = find_bursts(charges);
  Nanos largest{};
  for (const Burst& burst : bursts) largest = std::max(largest, burst.total);
  std::erase_if(bursts, [largest](const Burst& burst) { return burst.total < scaled(largest, kLeastBurst); });
  std::vector<Nanos> amounts;
  for (const Burst& burst : bursts) {
    for (const Charge& charge : burst.charges) amounts.push_back(charge.amount);
  }
  if (amounts.empty()) return std::nullopt;

  // One long stall among many short delays must not set the size that the others are held to.
  constexpr int kMostOverMedian = 4;
  const Nanos by_weight = weighted_median(amounts);
  const auto is_like = [by_weight](Nanos amount) { return 2 * amount >= by_weight; };
  const bool is_lone =
      std::count_if(amounts.begin(), amounts.end(), is_like) < std::ptrdiff_t{kFewestLongDelays};
  const Nanos middle = lower_median(amounts);
  const bool stands_apart = is_lone && by_weight < kStall && by_weight > kMostOverMedian * middle;
  Episode episode{.since = Nanos::max(), .typical = stands_apart ? middle : by_weight};
  for (const Burst& burst : bursts) {
    for (const Charge& charge : burst.charges) {
      if (2 * charge.amount < episode.typical) continue;
      if (stands_apart && is_like(charge.amount)) episode.lone += charge.weight();
      episode.since = std::min(episode.since, charge.time);
      episode.until = std::max(episode.until, charge.end());
    }
  }
  const ChargeTotals own = tally(charges, episode);
  episode.total = own.total;
  episode.count = own.count;
  return episode;
}

std::optional<Episode> significant_episode(std::span<const std::vector<Charge>> suspects, std::size_t suspect,
                                           Nanos run_time) {
  const std::optional<Episode> episode = find_episode(suspects[suspect]);
  if (!episode || !matters(*episode, run_time) || suspects.size() < 2) return std::nullopt;

  std::vector<std::size_t> counts;
  std::vector<Nanos> totals;
  std::size_t all_counts = episode->count;
  for (std::size_t peer = 0; peer < suspects.size(); ++peer) {
    if (peer == suspect) continue;
    const ChargeTotals theirs = tally(suspects[peer], *episode);
    counts.push_back(theirs.count);
    totals.push_back(theirs.total);
    all_counts += theirs.count;
  }
  const Nanos usual_total = lower_median(totals);
  if (episode->total < scaled(usual_total, kLeastExcess)) return std::nullopt;

  // The first test is the keener; the second still holds when many suspects are at fault together.
  const auto number = static_cast<double>(suspects.size());
  const double chance =
      std::min(chance_of_at_least(episode->count, all_counts, 1 / number),
               chance_of_at_least(episode->count, episode->count + lower_median(counts), 0.5));
  if (chance * number < kFalseAlarmChance) return episode;

  const Nanos settled = tally(suspects[suspect], *episode).settled;
  const bool long_enough =
      settled >= kStall || (episode->typical >= kLongDelay && episode->count >= kFewestLongDelays);
  const bool stalled = long_enough && share(settled, run_time) >= kLeastStallShare &&
                       settled >= scaled(usual_total, kLeastStallExcess);
  return stalled ? episode : std::nullopt;
}

}  // namespace collsight
