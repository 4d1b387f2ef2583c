#include "workflows/trials/draw.hpp"

#include <algorithm>

#include "base/stats/summary.hpp"
#include "workflows/trials/draw_jobs.hpp"

namespace collsight::trials {
namespace {

using std::chrono::milliseconds;

constexpr double kWeakest = 0.1;
constexpr double kStrongest = 3;

/// The table's choices for a size, quickest first.
std::vector<std::pair<Nanos, ForcedChoice>> ranked_choices(const Measurements& table, Bytes size) {
  std::vector<std::pair<Nanos, ForcedChoice>> choices;
  for (const Series& series : table.series) {
    if (series.size == size)
      choices.push_back({from_us(median(series.times_us)), {series.algorithm, series.protocol}});
  }
  std::ranges::sort(choices, {}, [](const auto& choice) { return choice.first; });
  return choices;
}

/// The choice fixes what a collective loses, so the time between collectives sets the slow-down.
void make_poor(Trial& trial, const Measurements& table) {
  constexpr double kNeedsLargest = 0.3;
  trial.size = Bytes{trial.slowdown > kNeedsLargest ? 4U : 1U} << 20U;
  const auto choices = ranked_choices(table, trial.size);
  trial.rank.reset();
  trial.choice = choices.front().second;
  trial.poor_choice = choices.back().second;
  const Nanos best = choices.front().first;
  trial.compute = std::max(Nanos{}, scaled(choices.back().first - best, 1 / trial.slowdown) - best);
}

Trial draw_one(SeededRandom& random, const Draw& draw, std::optional<Cause> cause,
               const Measurements* table) {
  Trial trial{.ranks = draw.ranks,
              .iterations = 62,
              .compute = milliseconds{random.between(6, 9)},
              .size = random.one_of({Bytes{256} << 10U, Bytes{1} << 20U}),
              .cause = cause,
              .onset = random.between(24, 34)};
  if (table != nullptr) trial.choice = ranked_choices(*table, trial.size).front().second;
  if (table == nullptr) trial.size /= 16;
  if (!cause) return trial;

  trial.rank = random.between(0, draw.ranks - 1);
  if (cause == Cause::hang) {
    trial.variant = table == nullptr ? "skip" : random.one_of({"skip", "link"});
  } else if (cause == Cause::mismatch) {
    trial.variant = random.one_of({"count", "type", "function"});
  } else {
    trial.slowdown = random.log_uniform(kWeakest, kStrongest);
  }
  if (cause == Cause::poor_algorithm && table != nullptr) make_poor(trial, *table);
  return trial;
}

}  // namespace

std::vector<Trial> draw_trials(const Draw& draw, const Measurements* table) {
  std::vector<std::optional<Cause>> causes{std::nullopt, Cause::late_rank, Cause::hang, Cause::mismatch,
                                           Cause::slow_link};
  if (table != nullptr) causes.insert(causes.end(), {Cause::starved_proxy, Cause::poor_algorithm});

  SeededRandom random(draw.seed);
  std::vector<Trial> trials;
  for (const std::optional<Cause> cause : causes) {
    for (int made = 0; made < (cause ? draw.per_cause : draw.healthy); ++made)
      random.insert(trials, draw_one(random, draw, cause, table));
  }
  std::ranges::move(draw_jobs(draw, random), std::back_inserter(trials));
  for (std::size_t at = 0; at < trials.size(); ++at) trials[at].number = static_cast<int>(at);
  return trials;
}

}  // namespace collsight::trials
