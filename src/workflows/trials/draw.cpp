#include "workflows/trials/draw.hpp"

#include <algorithm>
#include <cmath>
#include <random>

#include "base/stats/summary.hpp"

namespace collsight::trials {
namespace {

using std::chrono::milliseconds;

constexpr double kWeakest = 0.1;
constexpr double kStrongest = 3;

/// Written out, because the standard leaves its distributions' results to each library.
class SeededRandom {
 public:
  explicit SeededRandom(std::uint64_t seed) : random_(seed) {}

  int between(int least, int most) {
    return least + static_cast<int>(random_() % static_cast<unsigned>(most - least + 1));
  }
  double fraction() { return std::ldexp(static_cast<double>(random_() >> 11U), -53); }
  template <class Value>
  Value one_of(std::initializer_list<Value> values) {
    return values.begin()[between(0, static_cast<int>(values.size()) - 1)];
  }

 private:
  std::mt19937_64 random_;
};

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

Trial draw_one(SeededRandom& random, const Draw& draw, std::optional<Cause> cause, bool in_pytorch,
               const Measurements* table) {
  Trial trial{.in_pytorch = in_pytorch,
              .ranks = draw.ranks,
              .iterations = 62,
              .compute = milliseconds{random.between(6, 9)},
              .size = random.one_of({Bytes{256} << 10U, Bytes{1} << 20U}),
              .cause = cause,
              .onset = random.between(24, 34)};
  if (table != nullptr && !in_pytorch) trial.choice = ranked_choices(*table, trial.size).front().second;
  if (table == nullptr) trial.size /= 16;
  if (in_pytorch) {
    // Processes take turns on the GPU for milliseconds at a time, so iterations must be long beside that.
    trial.iterations = 24;
    trial.compute = milliseconds{100};
    trial.onset = random.between(6, 9);
  }
  if (!cause) return trial;

  trial.rank = random.between(0, draw.ranks - 1);
  if (cause == Cause::hang) {
    trial.variant = in_pytorch || table == nullptr ? "skip" : random.one_of({"skip", "link"});
  } else if (cause == Cause::mismatch) {
    trial.variant = random.one_of({"count", "type", "function"});
  } else {
    trial.slowdown = kWeakest * std::pow(kStrongest / kWeakest, random.fraction());
  }
  if (cause == Cause::poor_algorithm && table != nullptr) make_poor(trial, *table);
  return trial;
}

}  // namespace

std::vector<Trial> draw_trials(const Draw& draw, const Measurements* table) {
  std::vector<std::optional<Cause>> causes{std::nullopt, Cause::late_rank, Cause::hang, Cause::mismatch};
  const std::size_t causes_in_pytorch = causes.size();
  causes.emplace_back(Cause::slow_link);
  if (table != nullptr) causes.insert(causes.end(), {Cause::starved_proxy, Cause::poor_algorithm});

  SeededRandom random(draw.seed);
  std::vector<Trial> trials;
  for (std::size_t at = 0; at < causes.size(); ++at) {
    for (int made = 0; made < (causes[at] ? draw.per_cause : draw.healthy); ++made) {
      trials.push_back(
          draw_one(random, draw, causes[at], at < causes_in_pytorch && made < draw.in_pytorch, table));
      std::swap(trials.back(),
                trials[static_cast<std::size_t>(random.between(0, static_cast<int>(trials.size()) - 1))]);
    }
  }
  std::stable_partition(trials.begin(), trials.end(), [](const Trial& trial) { return !trial.in_pytorch; });
  for (std::size_t at = 0; at < trials.size(); ++at) trials[at].number = static_cast<int>(at);
  return trials;
}

}  // namespace collsight::trials
