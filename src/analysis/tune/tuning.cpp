#include "analysis/tune/tuning.hpp"

#include <algorithm>
#include <array>

namespace collsight::tune {

std::string_view name(RuleStanding standing) {
  constexpr std::array<std::string_view, 6> kNames{"chosen", "holds",      "no_gain",
                                                   "slower", "wrong_data", "untested"};
  return kNames.at(static_cast<std::size_t>(standing));
}

std::vector<Rule> Tuning::standing_rules() const {
  std::vector<Rule> standing;
  for (const Judged& judged : rules) {
    if (judged.stands()) standing.push_back(judged.rule);
  }
  return standing;
}

std::size_t Tuning::count(RuleStanding standing) const {
  return static_cast<std::size_t>(std::ranges::count(rules, standing, &Judged::standing));
}

bool Tuning::fails(bool own) const {
  return count(RuleStanding::wrong_data) > 0 ||
         (own && count(RuleStanding::slower) + count(RuleStanding::no_gain) > 0);
}

Tuning choose_rules(const Sweep& sweep, std::span<const Range> ranges, bool robustly) {
  Tuning tuning = robustly ? choose_robustly(sweep, ranges) : choose_best(sweep, ranges);
  std::vector<TuningNote>& notes = tuning.notes;
  if (!std::ranges::all_of(sweep.scopes, [](const auto& scope) { return any_sample(scope.second, true); }))
    notes.insert(notes.begin(), TuningNote{TuningCode::no_default});
  notes.insert(notes.begin(), sweep.notes.begin(), sweep.notes.end());
  if (!tuning.rules.empty()) notes.push_back({TuningCode::unproven});
  return tuning;
}

void sort_rules(std::vector<Judged>& rules) {
  std::ranges::stable_sort(rules, {}, [](const Judged& judged) {
    const Rule& rule = judged.rule;
    return std::tuple(rules::word(rule.scope.collective), rule.scope.nodes, rule.scope.ranks,
                      rule.sizes.least);
  });
}

}  // namespace collsight::tune
