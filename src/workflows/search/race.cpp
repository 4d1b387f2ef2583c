// The search proper: candidates race at each size, losers drop out, and crossovers are looked at closer.
#include "workflows/search/phases.hpp"

#include <algorithm>
#include <set>

namespace collsight::search {
namespace {

/// Two, so that one stall cannot put a candidate out. How many challengers may go on after each pass.
constexpr std::size_t kRoundsInAPass = 2;
constexpr std::array<std::size_t, 6> kChallengersAfterPass{21, 10, 6, 4, 3, 3};

/// A candidate is out if even its best time is this many times the leader's usual one, or if it is surely
/// slower than the second figure. Near misses stay, so that a rule can reach across their size.
constexpr double kHopeless = 1.25;
constexpr double kBeaten = 1.05;

/// Other channel counts are tried for this many of the leading pairs, if they are within this of the leader.
constexpr std::size_t kPairsWidened = 3;
constexpr double kWorthWidening = 1.6;
constexpr std::array<std::int16_t, 6> kChannelCounts{1, 2, 4, 8, 16, 32};
/// NCCL gives a channel at least 16 KiB of traffic, and an all-reduce with LL counts each byte 8 times.
constexpr Bytes kLeastBytesOfAChannel = 2048;

/// Each halves the gap around a crossover: three leave an eighth of a doubling.
constexpr int kRefinements = 3;
constexpr std::size_t kRoundsAtACrossover = 10;

/// The shares of the remaining budget. The proof gets the rest.
constexpr double kShareOfPasses = 0.5;
constexpr double kShareOfRefining = 0.25;

double usual_us(const SizeSamples& samples, Choice choice) { return median(samples.times_us.at(choice)); }

void run_pass(SizeSamples& samples, BatchTimer& timer, std::size_t rounds) {
  timer.add_rounds(samples, rounds);
  std::ranges::stable_sort(samples.running, {},
                           [&samples](Choice choice) { return usual_us(samples, choice); });
}

void drop_losers(SizeSamples& samples, std::size_t most) {
  const std::vector<double>& leader = samples.times_us.at(samples.running.front());
  std::vector<Choice> kept{Choice{}};
  for (const Choice choice : samples.running) {
    const std::vector<double>& times = samples.times_us.at(choice);
    const std::optional<Interval> behind = ratio_of(times, leader).interval;
    const bool out = std::ranges::min(times) > kHopeless * median(leader) ||
                     (times.size() > kRoundsInAPass && behind && behind->low > kBeaten);
    if (!choice.is_default() && !out && kept.size() <= most) kept.push_back(choice);
  }
  samples.running = std::move(kept);
}

/// NCCL lowers a count to what the communicator has, but not under CollNet, where too many would crash it.
bool takes_any_channels(Choice choice, int nodes) {
  return choice.algorithm != Algorithm::collnet_direct && choice.algorithm != Algorithm::collnet_chain &&
         (choice.algorithm != Algorithm::nvls || nodes == 1);
}

std::vector<Choice> with_other_channels(const SizeSamples& samples, int nodes) {
  std::vector<Choice> wider;
  if (samples.use.size < 2 * kLeastBytesOfAChannel) return wider;
  std::size_t widened = 0;
  for (const Choice pair : samples.running) {
    if (pair.is_default() || !takes_any_channels(pair, nodes)) continue;
    if (++widened > kPairsWidened ||
        usual_us(samples, pair) > kWorthWidening * usual_us(samples, samples.running.front()))
      break;
    for (const std::int16_t channels : kChannelCounts) {
      if (static_cast<Bytes>(channels) * kLeastBytesOfAChannel <= samples.use.size) {
        wider.push_back({pair.algorithm, pair.protocol, channels});
      }
    }
  }
  return wider;
}

/// The first two passes: every available pair, and then the best of them with other channel counts.
SizeSamples first_passes(const tune::SizeUse& use, BatchTimer& timer) {
  const Survey survey = timer.survey(use);
  SizeSamples samples{use, {Choice{}}};
  for (int pair = 0; pair < rules::kAlgorithms * rules::kProtocols; ++pair) {
    if (Choice::of_pair(pair).among(survey.available)) samples.running.push_back(Choice::of_pair(pair));
  }
  run_pass(samples, timer, kRoundsInAPass);
  const std::vector<Choice> wider = with_other_channels(samples, survey.nodes);
  drop_losers(samples, kChallengersAfterPass[0]);
  samples.running.insert(samples.running.end(), wider.begin(), wider.end());
  run_pass(samples, timer, kRoundsInAPass);
  drop_losers(samples, kChallengersAfterPass[1]);
  return samples;
}

/// Channels take a job's multiprocessors, so a count is set only if it somewhere beats NCCL's own.
std::set<Choice> worthy_channel_counts(std::span<const SizeSamples* const> sizes) {
  std::set<Choice> worthy;
  for (const SizeSamples* samples : sizes) {
    for (const auto& [choice, times] : samples->times_us) {
      const auto plain = samples->times_us.find({choice.algorithm, choice.protocol});
      if (choice.channels == rules::kAny || plain == samples->times_us.end()) continue;
      const std::optional<Interval> behind = ratio_of(times, plain->second, 0.99).interval;
      if (behind && behind->high < 1) worthy.insert(choice);
    }
  }
  return worthy;
}

std::vector<rules::Rule> rules_of(const std::vector<SizeSamples>& all, const SearchPlan& plan, int nodes) {
  std::map<Collective, std::vector<const SizeSamples*>> by_collective;
  for (const SizeSamples& samples : all) by_collective[samples.use.collective].push_back(&samples);
  std::vector<rules::Rule> found;
  for (const auto& [collective, sizes] : by_collective) {
    const std::set<Choice> worthy = worthy_channel_counts(sizes);
    tune::Sweep sweep;
    tune::BySize& by_size = sweep.scopes[{collective, nodes, plan.ranks}];
    std::vector<rules::Range> ranges;
    for (const SizeSamples* samples : sizes) {
      if (plan.of_workload) ranges.push_back(samples->use.sizes);
      for (const auto& [choice, times] : samples->times_us) {
        if (choice.channels != rules::kAny && !worthy.contains(choice)) continue;
        for (const double time : times) sweep.add(by_size[samples->use.size], choice, time);
      }
    }
    for (rules::Rule rule : tune::choose_robustly(sweep, ranges).standing_rules()) {
      if (!plan.of_workload) rule.sizes.least = std::max(rule.sizes.least, by_size.begin()->first);
      found.push_back(rule);
    }
  }
  return found;
}

/// A size halfway between each two neighbours for which the rules choose differently.
std::vector<SizeSamples> crossovers(const Race& race, int ranks) {
  std::map<std::pair<Collective, Bytes>, Choice> chosen;
  for (const SizeSamples& samples : race.sizes) {
    const auto rule = std::ranges::find_if(race.rules, [&use = samples.use](const rules::Rule& each) {
      return each.scope.collective == use.collective && each.sizes.holds(use.size);
    });
    chosen[{samples.use.collective, samples.use.size}] = rule != race.rules.end() ? rule->choice : Choice{};
  }
  std::vector<SizeSamples> sizes;
  for (auto below = chosen.begin(), above = std::next(below); above != chosen.end(); below = above++) {
    const auto [collective, least] = below->first;
    if (above->first.first != collective || above->second == below->second) continue;
    // NCCL moves 16 bytes at a time, and is slower where a rank's share is no multiple of that.
    const Bytes grain = 16 * static_cast<Bytes>(ranks);
    const Bytes size = (least + above->first.second) / 2 / grain * grain;
    if (size <= least) continue;
    // Their pairs with NCCL's own channels run too, in case a count turns out not to be worth setting.
    std::set<Choice> running{Choice{}, below->second, above->second};
    for (const Choice choice : {below->second, above->second})
      running.insert({choice.algorithm, choice.protocol});
    sizes.push_back({{collective, size, {size, size}}, {running.begin(), running.end()}});
  }
  return sizes;
}

}  // namespace

Race run_race(const SearchPlan& plan, BatchTimer& timer) {
  Race race;
  const int nodes = timer.survey(plan.uses.front()).nodes;
  timer.allow(kShareOfPasses);
  for (const tune::SizeUse& use : plan.uses) {
    if (!timer.out_of_time()) race.sizes.push_back(first_passes(use, timer));
  }
  for (const std::size_t most : std::span(kChallengersAfterPass).subspan(2)) {
    for (SizeSamples& samples : race.sizes) {
      if (samples.running.size() == 1 || timer.out_of_time()) continue;
      run_pass(samples, timer, kRoundsInAPass);
      drop_losers(samples, most);
    }
  }
  race.rules = rules_of(race.sizes, plan, nodes);

  timer.allow(kShareOfRefining);
  for (int pass = 0; pass < kRefinements && !plan.of_workload && !race.rules.empty(); ++pass) {
    for (SizeSamples& samples : crossovers(race, plan.ranks)) {
      if (timer.out_of_time()) break;
      run_pass(samples, timer, kRoundsAtACrossover);
      race.sizes.push_back(std::move(samples));
    }
    race.rules = rules_of(race.sizes, plan, nodes);
  }
  return race;
}

}  // namespace collsight::search
