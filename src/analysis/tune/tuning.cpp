#include "analysis/tune/tuning.hpp"

#include <algorithm>
#include <array>

namespace collsight::tune {

std::string_view name(Standing standing) {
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

void note_missing_defaults(const Sweep& sweep, Tuning& tuning) {
  const auto lacks_default = [](const auto& scoped) {
    return std::ranges::none_of(scoped.second, [](const auto& sized) {
      return std::ranges::any_of(sized.second, &Choice::is_default, &Sample::choice);
    });
  };
  if (std::ranges::none_of(sweep.scopes, lacks_default)) return;
  tuning.notes.emplace_back(
      "without rows whose algorithm and protocol are \"default\" the gain is unknown, and a rule may be "
      "slower than NCCL's own choice");
}

void sort_rules(std::vector<Judged>& rules) {
  std::ranges::stable_sort(rules, {}, [](const Judged& judged) {
    const Rule& rule = judged.rule;
    return std::tuple(rules::word(rule.scope.collective), rule.scope.nodes, rule.scope.ranks,
                      rule.sizes.least);
  });
}

}  // namespace collsight::tune
