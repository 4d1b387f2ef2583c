#include "analysis/tune/curves.hpp"

#include <algorithm>
#include <cmath>

#include "analysis/tune/grid.hpp"
#include "base/stats/spread.hpp"

namespace collsight::tune {
namespace {

constexpr std::size_t kMostCandidatesShown = 14;
constexpr std::size_t kMostSizesShown = 200;

ScopeCurves curves_in(const Scope& scope, const CandidateGrid& grid, const Tuning& tuning) {
  ScopeCurves curves{scope, grid.has_default()};
  std::map<Choice, std::vector<Relative>> points;
  std::map<Choice, double> nearest;
  const double deviations = grid.has_repeats ? normal_reach(0.95) : 0;
  const std::size_t stride = (grid.columns.size() + kMostSizesShown - 1) / kMostSizesShown;
  for (std::size_t at = 0; at < grid.columns.size(); at += stride) {
    const SizeColumn& column = grid.columns[at];
    const CandidateTime& fastest =
        *std::ranges::min_element(column.cells, {}, [](const CandidateTime& cell) { return cell.own.value; });
    const CandidateTime* base = curves.against_default ? column.find({}) : &fastest;
    for (const CandidateTime& cell : column.cells) {
      if (base == nullptr) break;
      const double behind = cell.own.value - base->own.value;
      const double reach = deviations * std::sqrt(cell.own.variance);
      points[cell.choice].push_back(
          {column.size, {std::exp(behind), Interval{std::exp(behind - reach), std::exp(behind + reach)}}});
      double& gap = nearest.try_emplace(cell.choice, HUGE_VAL).first->second;
      // Other channel counts mostly lie on their pair's own curve, so they come last.
      gap = std::min(gap, cell.own.value - fastest.own.value + (cell.choice.channels > 0 ? 1 : 0));
    }
  }
  for (const Judged& judged : tuning.rules) {
    if (judged.rule.scope == scope) nearest[judged.rule.choice] = -1;
  }
  nearest[Choice{}] = -2;
  curves.candidates.assign(points.begin(), points.end());
  std::ranges::stable_sort(curves.candidates, {},
                           [&nearest](const auto& curve) { return nearest[curve.first]; });
  curves.candidates.resize(std::min(curves.candidates.size(), kMostCandidatesShown));
  return curves;
}

}  // namespace

std::vector<ScopeCurves> candidate_curves(const Sweep& sweep, const Tuning& tuning, std::size_t most_scopes) {
  std::vector<ScopeCurves> all;
  // Backwards, so that all-reduce comes first.
  for (auto at = sweep.scopes.rbegin(); at != sweep.scopes.rend() && all.size() < most_scopes; ++at) {
    all.push_back(curves_in(at->first, estimate_grid(at->second, sweep.metric), tuning));
  }
  return all;
}

}  // namespace collsight::tune
