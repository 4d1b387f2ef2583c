#include <algorithm>
#include <cmath>

#include "analysis/diagnose/slow/slow.hpp"
#include "base/stats/summary.hpp"
#include "base/transformed.hpp"
#include "model/rules/rule.hpp"

namespace collsight {
namespace {

/// Tables measured on another day differ by about this much.
constexpr double kLeastGain = 1.1;
constexpr double kLeastCostShare = 0.02;
/// Beyond the measured sizes, a table says nothing; this much off the nearest is still that size.
constexpr double kSameSize = 1.2;
/// Nor does it between sizes further apart than this.
constexpr double kWidestGap = 4.5;

using rules::Choice;

/// The median, and its interval.
struct TableTime {
  double us = 0;
  Interval interval;
};

std::optional<TableTime> time_at(const std::map<Bytes, std::vector<double>>& curve, Bytes size) {
  const auto timed = [](const std::vector<double>& samples) {
    return TableTime{median(samples), median_interval(samples)};
  };
  const auto ratio = [](Bytes a, Bytes b) {
    return static_cast<double>(a) / static_cast<double>(std::max<Bytes>(b, 1));
  };
  const auto above = curve.lower_bound(size);
  if (above != curve.end() && ratio(above->first, size) <= kSameSize) return timed(above->second);
  if (above == curve.begin()) return std::nullopt;
  const auto below = std::prev(above);
  if (ratio(size, below->first) <= kSameSize) return timed(below->second);
  if (above == curve.end() || ratio(above->first, below->first) > kWidestGap) return std::nullopt;
  const double part = ratio(size - below->first, above->first - below->first);
  const TableTime low = timed(below->second);
  const TableTime high = timed(above->second);
  return TableTime{std::lerp(low.us, high.us, part),
                   {std::lerp(low.interval.low, high.interval.low, part),
                    std::lerp(low.interval.high, high.interval.high, part)}};
}

std::map<Choice, TableTime> choices_for(const Measurements& table, Collective function, int ranks,
                                        Bytes size) {
  std::map<Choice, std::map<Bytes, std::vector<double>>> curves;
  for (const Series& series : table.series) {
    if (series.collective != function || series.ranks != ranks || series.algorithm == Algorithm::unknown ||
        series.times_us.empty())
      continue;
    std::vector<double>& samples = curves[{series.algorithm, series.protocol}][series.size];
    samples.insert(samples.end(), series.times_us.begin(), series.times_us.end());
  }
  std::map<Choice, TableTime> times;
  for (const auto& [choice, curve] : curves) {
    if (const std::optional<TableTime> time = time_at(curve, size)) times[choice] = *time;
  }
  return times;
}

struct PoorKind {
  const Match* first = nullptr;
  Nanos lost{};
  PoorChoice choice;
};

std::optional<PoorKind> judge_kind(std::span<const Match* const> all, const Measurements& table,
                                   bool undisturbed) {
  const Match& first = *all.front();
  const std::optional<Bytes> size = size_of(*first.any, *first.comm);
  const Choice used{first.kind.algorithm, first.kind.protocol};
  if (!size || used.is_default()) return std::nullopt;
  const std::map<Choice, TableTime> choices =
      choices_for(table, first.kind.function, first.comm->size, *size);
  if (choices.empty() || (!choices.contains(used) && !undisturbed)) return std::nullopt;
  const auto& [better, best] = *std::min_element(
      choices.begin(), choices.end(), [](const auto& a, const auto& b) { return a.second.us < b.second.us; });

  std::vector<double> times;
  Nanos total{};
  for (const Match* match : all) {
    times.push_back(to_us(match->own_time));
    total += match->own_time;
  }
  const TableTime seen{median(times), median_interval(times)};
  const TableTime own = choices.contains(used) ? choices.at(used) : seen;
  if (own.us < kLeastGain * best.us || own.interval.low <= best.interval.high || seen.us <= best.us)
    return std::nullopt;
  return PoorKind{&first,
                  std::min(scaled(total, 1 - best.us / own.us), total - std::ssize(all) * from_us(best.us)),
                  {first.kind.function, *size, all.size(), used, better, from_us(seen.us),
                   choices.contains(used) ? std::optional(from_us(own.us)) : std::nullopt, from_us(best.us)}};
}

}  // namespace

bool table_applies(const Matches& matches, const Measurements& table) {
  std::set<Kind> tried;
  return std::any_of(matches.steady().begin(), matches.steady().end(), [&](const Match* match) {
    const std::optional<Bytes> size = size_of(*match->any, *match->comm);
    return tried.insert(match->kind).second && size && match->kind.algorithm != Algorithm::unknown &&
           !choices_for(table, match->kind.function, match->comm->size, *size).empty();
  });
}

std::vector<Finding> find_poor_algorithms(const Matches& matches, const Measurements& table,
                                          bool undisturbed) {
  std::map<Kind, std::vector<const Match*>> kinds;
  for (const Match* match : matches.steady()) kinds[match->kind].push_back(match);
  std::vector<PoorKind> poor;
  // Communicators with no rank in common run side by side, so the job loses what its worst-hit rank does.
  std::map<int, Nanos> lost_by_rank;
  Nanos lost{};
  for (const auto& [kind, all] : kinds) {
    std::optional<PoorKind> judged = judge_kind(all, table, undisturbed);
    if (!judged) continue;
    judged->lost *= matches.sample();
    for (const Member& member : judged->first->comm->members)
      lost = std::max(lost, lost_by_rank[member.rank] += judged->lost);
    poor.push_back(*judged);
  }
  if (share(lost, matches.steady_time()) < kLeastCostShare) return {};

  std::ranges::stable_sort(poor, std::greater<>(), &PoorKind::lost);
  const Match& worst = *poor.front().first;
  return {{.cause = Cause::poor_algorithm,
           .comm = worst.comm->id,
           .since = worst.last_arrival,
           .lost = lost,
           .detail = PoorAlgorithm{matches.steady_time(), transformed(poor, &PoorKind::choice)}}};
}

}  // namespace collsight
