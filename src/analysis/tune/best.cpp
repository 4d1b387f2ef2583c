#include <algorithm>
#include <set>

#include "analysis/tune/ranges.hpp"
#include "analysis/tune/tuning.hpp"
#include "base/transformed.hpp"

namespace collsight::tune {
namespace {

/// The samples of one scope in one range.
struct RangeWinner {
  Range range;
  Sample winner;
  std::uint32_t first = 0;  ///< The earliest sample, by which the script breaks ties in the order of rules.
};

/// The script takes the sizes of all of a topology's collectives together.
std::map<std::pair<int, int>, std::vector<Range>> ranges_by_topology(const Sweep& sweep) {
  std::map<std::pair<int, int>, std::set<Bytes>> sizes;
  for (const auto& [scope, by_size] : sweep.scopes) {
    for (const auto& [size, samples] : by_size) sizes[{scope.nodes, scope.ranks}].insert(size);
  }
  std::map<std::pair<int, int>, std::vector<Range>> ranges;
  for (const auto& [topology, own] : sizes)
    ranges[topology] = ranges_around(std::vector(own.begin(), own.end()));
  return ranges;
}

template <class RangeOf>
std::vector<RangeWinner> range_winners(const BySize& by_size, Metric metric, const RangeOf& range_of) {
  const auto beats = [metric](const Sample& one, const Sample& other) {
    if (one.value == other.value) return one.order < other.order;
    return (one.value < other.value) == (metric == Metric::latency_us);
  };
  std::map<Range, RangeWinner> by_range;
  for (const auto& [size, samples] : by_size) {
    const RangeWinner own{range_of(size), std::ranges::min(samples, beats), samples.front().order};
    RangeWinner& best = by_range.try_emplace(own.range, own).first->second;
    best.winner = std::min(best.winner, own.winner, beats);
    best.first = std::min(best.first, own.first);
  }
  std::vector<RangeWinner> winners = transformed(by_range, [](const auto& entry) { return entry.second; });
  std::ranges::sort(winners, {},
                    [](const RangeWinner& best) { return std::pair(best.range.least, best.first); });
  return winners;
}

void add_joined(const Scope& scope, const std::vector<RangeWinner>& winners, std::vector<Judged>& all) {
  std::map<Choice, std::size_t> places;
  std::vector<std::vector<Judged>> by_choice;
  for (const auto& [range, winner, first] : winners) {
    if (winner.choice.is_default()) continue;
    const auto [place, is_new] = places.try_emplace(winner.choice, by_choice.size());
    std::vector<Judged>& own = is_new ? by_choice.emplace_back() : by_choice[place->second];
    if (!own.empty() && touches(own.back().rule.sizes, range)) {
      own.back().rule.sizes.most = std::max(own.back().rule.sizes.most, range.most);
    } else {
      own.push_back({{scope, range, winner.choice}});
    }
  }
  for (const std::vector<Judged>& own : by_choice) all.insert(all.end(), own.begin(), own.end());
}

}  // namespace

Tuning choose_best(const Sweep& sweep, std::span<const Range> ranges) {
  const auto automatic = ranges_by_topology(sweep);
  std::map<std::uint32_t, std::pair<Scope, std::vector<RangeWinner>>> by_first_sample;
  bool mixes_sizes = false;
  for (const auto& [scope, by_size] : sweep.scopes) {
    const std::vector<Range>& own = automatic.at({scope.nodes, scope.ranks});
    std::vector<RangeWinner> winners = range_winners(by_size, sweep.metric, [&](Bytes size) {
      return ranges.empty() ? *std::ranges::lower_bound(own, size, {}, &Range::most)
                            : range_for(ranges, size);
    });
    mixes_sizes = mixes_sizes || winners.size() < by_size.size();
    const std::uint32_t first = std::ranges::min(winners, {}, &RangeWinner::first).first;
    by_first_sample[first] = {scope, std::move(winners)};
  }
  Tuning tuning;
  for (const auto& [first, scoped] : by_first_sample) add_joined(scoped.first, scoped.second, tuning.rules);
  sort_rules(tuning.rules);
  using enum TuningCode;
  if (mixes_sizes)
    tuning.notes.push_back(
        {sweep.metric == Metric::latency_us ? smallest_size_decides : largest_size_decides});
  return tuning;
}

}  // namespace collsight::tune
