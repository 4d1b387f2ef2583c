#include "workflows/search/search.hpp"

#include <algorithm>

#include "base/transformed.hpp"
#include "workflows/search/phases.hpp"

namespace collsight::search {
namespace {

using tune::TuningCode;

/// The rest is for the rules that have to be cut and tried again.
constexpr double kShareOfFirstProof = 0.75;

std::vector<Series> series_of(const Race& race, int ranks, BatchTimer& timer) {
  std::vector<Series> all;
  for (const SizeSamples& samples : race.sizes) {
    const Survey& survey = timer.survey(samples.use);
    for (const auto& [choice, times] : samples.times_us) {
      const Choice made = choice.is_default() ? survey.own : choice;
      Series& series = all.emplace_back(Series{.collective = samples.use.collective,
                                               .size = samples.use.size,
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

std::vector<tune::Judged> prove_race(const Race& race, BatchTimer& timer) {
  const std::vector<tune::SizeUse> uses = transformed(race.sizes, &SizeSamples::use);
  timer.allow(kShareOfFirstProof);
  std::vector<tune::Judged> judged = prove(race.rules, uses, timer);

  std::vector<rules::Rule> cut;
  for (const tune::Judged& first : judged) {
    if (first.standing == tune::RuleStanding::slower)
      std::ranges::move(without_losses(first), std::back_inserter(cut));
  }
  timer.allow(1);
  std::ranges::move(prove(cut, uses, timer), std::back_inserter(judged));
  tune::sort_rules(judged);
  return judged;
}

}  // namespace

SearchResult search_rules(const SearchPlan& plan, const Measure& measure, const PhaseListener& begins) {
  BatchTimer timer(measure, plan.budget);
  SearchResult result;
  tune::Tuning& tuning = result.tuning;
  if (plan.settings.variables() > 0) {
    begins(SearchPhase::settings);
    tuning.settings = search_settings(plan, timer);
    if (!tuning.settings) tuning.notes.push_back({TuningCode::no_better_settings});
  }
  begins(SearchPhase::race);
  const Race race = run_race(plan, timer);
  if (race.sizes.size() < plan.uses.size())
    tuning.notes.push_back(
        {.code = TuningCode::sizes_not_reached, .count = race.sizes.size(), .total = plan.uses.size()});
  result.series = series_of(race, plan.ranks, timer);
  begins(SearchPhase::proof);
  tuning.rules = prove_race(race, timer);
  conclude_tuning(tuning, plan, timer);
  return result;
}

}  // namespace collsight::search
