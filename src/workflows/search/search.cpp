#include "workflows/search/search.hpp"

#include <algorithm>
#include "workflows/search/proof.hpp"
#include "workflows/search/race.hpp"
#include "workflows/search/settings.hpp"
#include "workflows/search/verify.hpp"

namespace collsight::search {
namespace {

/// The rest is for the rules that have to be cut and tried again.
constexpr double kShareOfFirstProof = 0.75;

std::vector<Series> series_of(const Race& race, int ranks, Stopwatch& stopwatch) {
  std::vector<Series> all;
  for (const Heat& heat : race.heats) {
    const Survey& survey = stopwatch.survey(heat.use.collective, heat.use.size);
    for (const auto& [choice, times] : heat.times_us) {
      const Choice made = choice.is_default() ? survey.own : choice;
      Series& series = all.emplace_back(Series{.collective = heat.use.collective,
                                               .size = heat.use.size,
                                               .ranks = ranks,
                                               .algorithm = made.algorithm,
                                               .protocol = made.protocol,
                                               .times_us = times});
      if (made.channels > 0) series.channels = made.channels;
      series.calls_per_sample = survey.calls;
      series.nodes = survey.nodes;
      series.forced = !choice.is_default();
    }
  }
  return all;
}

std::vector<tune::Judged> prove_race(const Race& race, Stopwatch& stopwatch) {
  std::vector<tune::Use> uses;
  uses.reserve(race.heats.size());
  for (const Heat& heat : race.heats) uses.push_back(heat.use);
  std::vector<Claim> claims;
  claims.reserve(race.rules.size());
  for (const rules::Rule& rule : race.rules) claims.push_back(claim_of(rule, uses));
  stopwatch.allow(kShareOfFirstProof);
  std::vector<tune::Judged> judged = prove(claims, stopwatch);

  claims.clear();
  for (const tune::Judged& first : judged) {
    if (first.standing == tune::Standing::slower)
      std::ranges::move(without_losses(first), std::back_inserter(claims));
  }
  stopwatch.allow(1);
  std::ranges::move(prove(claims, stopwatch), std::back_inserter(judged));
  tune::sort_rules(judged);
  return judged;
}

void conclude_result(SearchResult& result, const SearchPlan& plan, Stopwatch& stopwatch) {
  tune::Tuning& tuning = result.tuning;
  result.nodes = stopwatch.survey(plan.uses.front().collective, plan.uses.front().size).nodes;
  if (plan.of_workload) {
    std::vector<tune::Use> uses = plan.uses;
    for (tune::Use& use : uses) {
      if (use.time_us == 0 && !stopwatch.out_of_time())
        use.time_us = use.calls * stopwatch.survey(use.collective, use.size).default_us;
    }
    const bool settings_hold = tuning.settings && tuning.settings->holds;
    tuning.saving = predict_saving(uses, tuning.rules, settings_hold ? tuning.settings->gain : Ratio{});
  }
  if (stopwatch.cut_short())
    result.notes.push_back({.code = SearchNoteCode::budget_spent, .budget = plan.budget});
  result.took = stopwatch.elapsed();
}

}  // namespace

SearchResult search_rules(const SearchPlan& plan, const Measure& measure, const StageListener& begins) {
  Stopwatch stopwatch(measure, plan.budget);
  SearchResult result;
  tune::Tuning& tuning = result.tuning;
  if (plan.settings.variables() > 0) {
    begins(SearchPhase::settings);
    tuning.settings = search_settings(plan, stopwatch);
    if (!tuning.settings) result.notes.push_back({SearchNoteCode::no_better_settings});
  }
  begins(SearchPhase::race);
  const Race race = run_race(plan, stopwatch);
  if (race.heats.size() < plan.uses.size())
    result.notes.push_back({SearchNoteCode::sizes_not_reached, race.heats.size(), plan.uses.size()});
  result.series = series_of(race, plan.ranks, stopwatch);
  begins(SearchPhase::proof);
  tuning.rules = prove_race(race, stopwatch);
  conclude_result(result, plan, stopwatch);
  return result;
}

SearchResult verify_rules(const SearchPlan& plan, std::span<const rules::Rule> rules,
                          const Measure& measure) {
  Stopwatch stopwatch(measure, plan.budget);
  SearchResult result{judge_rules(plan, rules, stopwatch)};
  if (std::ranges::any_of(rules,
                          [&plan](const rules::Rule& rule) { return rule.sizes.most > plan.largest(); }))
    result.notes.push_back({SearchNoteCode::rules_past_largest, plan.largest()});
  conclude_result(result, plan, stopwatch);
  return result;
}

}  // namespace collsight::search
