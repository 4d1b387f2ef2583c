// Every candidate has a cost at each size, which is its time against the default's and a margin for its
// error, and every rule adds a penalty. The cheapest path through the sizes gives the rules.
#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <limits>

#include "analysis/tune/grid.hpp"
#include "analysis/tune/ranges.hpp"
#include "analysis/tune/tuning.hpp"
#include "base/parallel.hpp"
#include "base/stats/spread.hpp"
#include "base/transformed.hpp"

namespace collsight::tune {
namespace {

/// Costs are logarithms of ratios of time. However exact the data, a gain below these is not worth a rule.
constexpr double kLeastGainAtASize = 0.005;
constexpr double kLeastGainOfARule = 0.01;

/// The margin at a size, in standard errors, and the penalty for a rule, in those of a cell. With many
/// candidates one of them always looks good somewhere; the penalty is more than such luck gains.
constexpr double kMargin = 1;
constexpr double kRulePenalty = 2;

/// Smoothing does not excuse a candidate that is slower by this many standard errors of its own samples.
constexpr double kPlainlySlower = 2.5;

/// Where there is no default to fall back on, a candidate that lacks some of a range's sizes may have to do.
constexpr double kCostOfUnmeasured = 100;

constexpr double kNever = std::numeric_limits<double>::infinity();

/// Sizes that must take one choice.
struct ChosenRange {
  Range range;
  std::vector<const SizeColumn*> columns;
};

struct PathNode {
  Choice choice;
  double cost = 0;          ///< Of the cheapest path that ends with it.
  std::size_t earlier = 0;  ///< That path's node at the stretch before.
};

std::vector<ChosenRange> stretches_of(const CandidateGrid& grid, std::span<const Range> given) {
  const std::vector<Bytes> sizes = transformed(grid.columns, &SizeColumn::size);
  const std::vector<Range> automatic = ranges_around(sizes);
  std::map<Range, std::vector<const SizeColumn*>> by_range;
  for (std::size_t at = 0; at < sizes.size(); ++at) {
    by_range[given.empty() ? automatic[at] : range_for(given, sizes[at])].push_back(&grid.columns[at]);
  }
  return transformed(by_range, [](const auto& entry) { return ChosenRange{entry.first, entry.second}; });
}

double cost_against(const CandidateTime& cell, const CandidateTime* usual) {
  if (usual == nullptr) return kNever;
  const double own_error = std::sqrt(cell.own.variance + usual->own.variance);
  if (cell.own.value - usual->own.value > kPlainlySlower * own_error + kLeastGainAtASize) return kNever;
  const double error = std::sqrt(cell.smoothed.variance + usual->smoothed.variance);
  return cell.smoothed.value - usual->smoothed.value + kMargin * error + kLeastGainAtASize;
}

/// In order of choice.
std::vector<PathNode> nodes_for(const ChosenRange& stretch, bool against_default) {
  std::map<Choice, std::pair<double, std::size_t>> totals;
  for (const SizeColumn* column : stretch.columns) {
    const CandidateTime* usual = column->find({});
    double fastest = kNever;
    for (const CandidateTime& cell : column->cells) fastest = std::min(fastest, cell.smoothed.value);
    for (const CandidateTime& cell : column->cells) {
      if (cell.choice.is_default()) continue;
      auto& [cost, sizes] = totals.try_emplace(totals.end(), cell.choice)->second;
      cost += against_default ? cost_against(cell, usual)
                              : cell.smoothed.value - fastest + kMargin * std::sqrt(cell.smoothed.variance);
      ++sizes;
    }
  }
  std::vector<PathNode> nodes;
  for (const auto& [choice, total] : totals) {
    const auto unmeasured = static_cast<double>(stretch.columns.size() - total.second);
    if (against_default && (unmeasured > 0 || total.first == kNever)) continue;
    nodes.push_back({choice, total.first + unmeasured * kCostOfUnmeasured});
  }
  if (against_default) nodes.push_back({Choice{}});
  return nodes;
}

double rule_penalty(const CandidateGrid& grid) {
  std::vector<double> variances;
  for (const SizeColumn& column : grid.columns) {
    for (const CandidateTime& cell : column.cells) variances.push_back(cell.own.variance);
  }
  return kLeastGainOfARule + kRulePenalty * std::sqrt(lower_median(std::move(variances)));
}

/// Viterbi's method: a choice for each stretch.
std::vector<Choice> cheapest_path(const std::vector<ChosenRange>& stretches, bool against_default,
                                  double penalty) {
  const auto cheapest = [](const std::vector<PathNode>& nodes) {
    return static_cast<std::size_t>(std::ranges::min_element(nodes, {}, &PathNode::cost) - nodes.begin());
  };
  std::vector<std::vector<PathNode>> nodes{{PathNode{}}};
  for (const ChosenRange& stretch : stretches) {
    const std::vector<PathNode>& before = nodes.back();
    const std::size_t best = cheapest(before);
    std::vector<PathNode> now = nodes_for(stretch, against_default);
    for (PathNode& node : now) {
      const double afresh = before[best].cost + (node.choice.is_default() ? 0 : penalty);
      const auto same = std::ranges::lower_bound(before, node.choice, {}, &PathNode::choice);
      const bool goes_on = same != before.end() && same->choice == node.choice && same->cost <= afresh;
      node.cost += goes_on ? same->cost : afresh;
      node.earlier = goes_on ? static_cast<std::size_t>(same - before.begin()) : best;
    }
    nodes.push_back(std::move(now));
  }
  std::vector<Choice> path(stretches.size());
  std::size_t taken = cheapest(nodes.back());
  for (std::size_t at = path.size(); at-- > 0;) {
    path[at] = nodes[at + 1][taken].choice;
    taken = nodes[at + 1][taken].earlier;
  }
  return path;
}

Ratio mean_gain(std::span<const ChosenRange> stretches, Choice choice, bool has_repeats) {
  Smoothed sum;
  double sizes = 0;
  for (const ChosenRange& stretch : stretches) {
    for (const SizeColumn* column : stretch.columns) {
      const Smoothed& usual = column->find({})->own;
      const Smoothed& tuned = column->find(choice)->own;
      sum = {sum.value + usual.value - tuned.value, sum.variance + usual.variance + tuned.variance};
      ++sizes;
    }
  }
  const double reach = normal_reach(0.95) * std::sqrt(sum.variance);
  const Interval interval{std::exp((sum.value - reach) / sizes), std::exp((sum.value + reach) / sizes)};
  return {std::exp(sum.value / sizes), has_repeats ? std::optional(interval) : std::nullopt};
}

std::vector<Judged> rules_for(const Scope& scope, const CandidateGrid& grid, std::span<const Range> given) {
  const std::vector<ChosenRange> stretches = stretches_of(grid, given);
  const bool against_default = grid.has_default();
  const std::vector<Choice> path = cheapest_path(stretches, against_default, rule_penalty(grid));
  std::vector<Judged> found;
  for (std::size_t first = 0, end = 0; first < path.size(); first = end) {
    Rule rule{scope, stretches[first].range, path[first]};
    for (; end < path.size() && path[end] == rule.choice && touches(rule.sizes, stretches[end].range);
         ++end) {
      rule.sizes.most = std::max(rule.sizes.most, stretches[end].range.most);
    }
    if (rule.choice.is_default()) continue;
    Judged& judged = found.emplace_back(Judged{rule});
    if (against_default) {
      judged.gain =
          mean_gain(std::span(stretches).subspan(first, end - first), rule.choice, grid.has_repeats);
    }
  }
  return found;
}

}  // namespace

Tuning choose_robustly(const Sweep& sweep, std::span<const Range> ranges) {
  const auto scopes = transformed(sweep.scopes, [](const auto& scope) { return &scope; });
  std::vector<std::vector<Judged>> found(scopes.size());
  std::atomic<bool> noise_guessed = false;
  for_each_index(scopes.size(), [&](std::size_t at) {
    CandidateGrid grid = estimate_grid(scopes[at]->second, sweep.metric);
    smooth_grid(grid);
    found[at] = rules_for(scopes[at]->first, grid, ranges);
    if (!grid.has_repeats) noise_guessed = true;
  });

  Tuning tuning;
  // The first rule that matches wins, so of two for one size that with more conditions must come first.
  const auto wildcards = [](const Scope& scope) {
    return std::ranges::count(std::array{scope.nodes, scope.ranks, scope.pipe_ops, scope.registered},
                              rules::kAny);
  };
  for (const auto& own : found) tuning.rules.insert(tuning.rules.end(), own.begin(), own.end());
  sort_rules(tuning.rules);
  std::ranges::stable_sort(tuning.rules, {}, [&](const Judged& judged) {
    return std::pair(rules::word(judged.rule.scope.collective), wildcards(judged.rule.scope));
  });
  if (noise_guessed) tuning.notes.push_back({TuningCode::noise_guessed});
  return tuning;
}

}  // namespace collsight::tune
