#include "workflows/search/race.hpp"

#include <algorithm>
#include <set>

namespace collsight::search {
namespace {

/// Two, so that one stall cannot put a candidate out. How many challengers may go on after each lap.
constexpr std::size_t kRoundsInALap = 2;
constexpr std::array<std::size_t, 6> kFieldAfterLap{21, 10, 6, 4, 3, 3};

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
constexpr double kShareOfLaps = 0.5;
constexpr double kShareOfRefining = 0.25;

double usual_us(const Heat& heat, Choice choice) { return median(heat.times_us.at(choice)); }

void run_lap(Heat& heat, Stopwatch& stopwatch, std::size_t rounds) {
  for (const auto& [choice, times] :
       stopwatch.run_rounds(heat.use.collective, heat.use.size, heat.running, rounds).times_us) {
    std::vector<double>& all = heat.times_us[choice];
    all.insert(all.end(), times.begin(), times.end());
  }
  std::ranges::stable_sort(heat.running, {}, [&heat](Choice choice) { return usual_us(heat, choice); });
}

void drop_losers(Heat& heat, std::size_t field) {
  const std::vector<double>& leader = heat.times_us.at(heat.running.front());
  std::vector<Choice> kept{Choice{}};
  for (const Choice choice : heat.running) {
    const std::vector<double>& times = heat.times_us.at(choice);
    const std::optional<Interval> behind = ratio_of(times, leader).interval;
    const bool out = std::ranges::min(times) > kHopeless * median(leader) ||
                     (times.size() > kRoundsInALap && behind && behind->low > kBeaten);
    if (!choice.is_default() && !out && kept.size() <= field) kept.push_back(choice);
  }
  heat.running = std::move(kept);
}

/// NCCL lowers a count to what the communicator has, but not under CollNet, where too many would crash it.
bool takes_any_channels(Choice choice, int nodes) {
  return choice.algorithm != Algorithm::collnet_direct && choice.algorithm != Algorithm::collnet_chain &&
         (choice.algorithm != Algorithm::nvls || nodes == 1);
}

std::vector<Choice> with_other_channels(const Heat& heat, int nodes) {
  std::vector<Choice> wider;
  if (heat.use.size < 2 * kLeastBytesOfAChannel) return wider;
  std::size_t widened = 0;
  for (const Choice pair : heat.running) {
    if (pair.is_default() || !takes_any_channels(pair, nodes)) continue;
    if (++widened > kPairsWidened ||
        usual_us(heat, pair) > kWorthWidening * usual_us(heat, heat.running.front()))
      break;
    for (const std::int16_t channels : kChannelCounts) {
      if (static_cast<Bytes>(channels) * kLeastBytesOfAChannel <= heat.use.size) {
        wider.push_back({pair.algorithm, pair.protocol, channels});
      }
    }
  }
  return wider;
}

/// The first two laps: every available pair, and then the best of them with other channel counts.
Heat open_heat(const tune::Use& use, Stopwatch& stopwatch) {
  const Survey survey = stopwatch.survey(use.collective, use.size);
  Heat heat{use, {Choice{}}};
  for (int pair = 0; pair < rules::kAlgorithms * rules::kProtocols; ++pair) {
    if (Choice::of_pair(pair).among(survey.available)) heat.running.push_back(Choice::of_pair(pair));
  }
  run_lap(heat, stopwatch, kRoundsInALap);
  const std::vector<Choice> wider = with_other_channels(heat, survey.nodes);
  drop_losers(heat, kFieldAfterLap[0]);
  heat.running.insert(heat.running.end(), wider.begin(), wider.end());
  run_lap(heat, stopwatch, kRoundsInALap);
  drop_losers(heat, kFieldAfterLap[1]);
  return heat;
}

/// Channels take a job's multiprocessors, so a count is set only if it somewhere beats NCCL's own.
std::set<Choice> worthy_channel_counts(std::span<const Heat* const> heats) {
  std::set<Choice> worthy;
  for (const Heat* heat : heats) {
    for (const auto& [choice, times] : heat->times_us) {
      const auto plain = heat->times_us.find({choice.algorithm, choice.protocol});
      if (choice.channels == rules::kAny || plain == heat->times_us.end()) continue;
      const std::optional<Interval> behind = ratio_of(times, plain->second, 0.99).interval;
      if (behind && behind->high < 1) worthy.insert(choice);
    }
  }
  return worthy;
}

std::vector<rules::Rule> rules_of(const std::vector<Heat>& all, const SearchPlan& plan, int nodes) {
  std::map<Collective, std::vector<const Heat*>> by_collective;
  for (const Heat& heat : all) by_collective[heat.use.collective].push_back(&heat);
  std::vector<rules::Rule> found;
  for (const auto& [collective, heats] : by_collective) {
    const std::set<Choice> worthy = worthy_channel_counts(heats);
    tune::Sweep sweep;
    tune::BySize& by_size = sweep.scopes[{collective, nodes, plan.ranks}];
    std::vector<rules::Range> ranges;
    for (const Heat* heat : heats) {
      if (plan.of_workload) ranges.push_back(heat->use.sizes);
      for (const auto& [choice, times] : heat->times_us) {
        if (choice.channels != rules::kAny && !worthy.contains(choice)) continue;
        for (const double time : times) sweep.add(by_size[heat->use.size], choice, time);
      }
    }
    for (rules::Rule rule : tune::choose_robustly(sweep, ranges).standing_rules()) {
      if (!plan.of_workload) rule.sizes.least = std::max(rule.sizes.least, by_size.begin()->first);
      found.push_back(rule);
    }
  }
  return found;
}

/// A heat halfway between each two neighbours for which the rules choose differently.
std::vector<Heat> crossover_heats(const Race& race, int ranks) {
  std::map<std::pair<Collective, Bytes>, Choice> chosen;
  for (const Heat& heat : race.heats) {
    const auto rule = std::ranges::find_if(race.rules, [&use = heat.use](const rules::Rule& each) {
      return each.scope.collective == use.collective && each.sizes.holds(use.size);
    });
    chosen[{heat.use.collective, heat.use.size}] = rule != race.rules.end() ? rule->choice : Choice{};
  }
  std::vector<Heat> heats;
  for (auto below = chosen.begin(), above = std::next(below); above != chosen.end(); below = above++) {
    const auto [collective, least] = below->first;
    if (above->first.first != collective || above->second == below->second) continue;
    // NCCL moves 16 bytes at a time, and is slower where a rank's share is no multiple of that.
    const Bytes grain = 16 * static_cast<Bytes>(ranks);
    const Bytes size = (least + above->first.second) / 2 / grain * grain;
    if (size <= least) continue;
    // Their pairs with NCCL's own channels run too, in case a count turns out not to be worth setting.
    std::set<Choice> field{Choice{}, below->second, above->second};
    for (const Choice choice : {below->second, above->second})
      field.insert({choice.algorithm, choice.protocol});
    heats.push_back({{collective, size, {size, size}}, {field.begin(), field.end()}});
  }
  return heats;
}

}  // namespace

Race run_race(const SearchPlan& plan, Stopwatch& stopwatch) {
  Race race;
  const int nodes = stopwatch.survey(plan.uses.front().collective, plan.uses.front().size).nodes;
  stopwatch.allow(kShareOfLaps);
  for (const tune::Use& use : plan.uses) {
    if (!stopwatch.out_of_time()) race.heats.push_back(open_heat(use, stopwatch));
  }
  for (const std::size_t field : std::span(kFieldAfterLap).subspan(2)) {
    for (Heat& heat : race.heats) {
      if (heat.running.size() == 1 || stopwatch.out_of_time()) continue;
      run_lap(heat, stopwatch, kRoundsInALap);
      drop_losers(heat, field);
    }
  }
  race.rules = rules_of(race.heats, plan, nodes);

  stopwatch.allow(kShareOfRefining);
  for (int pass = 0; pass < kRefinements && !plan.of_workload && !race.rules.empty(); ++pass) {
    for (Heat& heat : crossover_heats(race, plan.ranks)) {
      if (stopwatch.out_of_time()) break;
      run_lap(heat, stopwatch, kRoundsAtACrossover);
      race.heats.push_back(std::move(heat));
    }
    race.rules = rules_of(race.heats, plan, nodes);
  }
  return race;
}

}  // namespace collsight::search
