// The outer search, over variables that NCCL reads once: each sample is a new start of all ranks.
#include "workflows/search/phases.hpp"

#include <algorithm>
#include <cmath>

namespace collsight::search {
namespace {

constexpr std::size_t kMostUsesTimed = 8;
constexpr std::size_t kRoundsOfAUse = 9;

/// One start must gain this to take the lead, since starts differ by themselves.
constexpr double kGainToLead = 1.03;

/// Pairs of starts for the proof. It takes no fewer than the second, even past its share of the budget.
constexpr std::size_t kPairsOfStarts = 4;
constexpr std::size_t kFewestPairsOfStarts = 2;
constexpr double kMostLossAtAUse = 0.95;

constexpr double kShareOfDescent = 0.25;
constexpr double kShareOfConfirming = 0.33;

/// A workload's heaviest uses; or else the first collective's sizes from the largest down, 8 times apart.
std::vector<tune::SizeUse> uses_to_time(const SearchPlan& plan) {
  std::vector<tune::SizeUse> uses = plan.uses;
  if (!plan.of_workload) {
    uses = {};
    for (auto use = plan.uses.rbegin(); use != plan.uses.rend(); ++use) {
      const bool far_enough = uses.empty() || use->size <= uses.back().size / 8;
      if (use->collective == plan.uses.front().collective && far_enough) uses.push_back(*use);
    }
  }
  uses.resize(std::min(uses.size(), kMostUsesTimed));
  return uses;
}

/// The default's time at each of those on a new start, and last of all the score: the workload's time, or
/// without one the geometric mean.
std::vector<double> time_start(const SearchPlan& plan, std::size_t settings, BatchTimer& timer) {
  timer.restart(settings);
  std::vector<double> times;
  double total = 0;
  for (const tune::SizeUse& use : uses_to_time(plan)) {
    SizeSamples samples{use, {Choice{}}};
    timer.add_rounds(samples, kRoundsOfAUse);
    times.push_back(median(samples.times_us.at({})));
    total += plan.of_workload ? use.calls * times.back() : std::log(times.back());
  }
  times.push_back(plan.of_workload ? total : std::exp(total / static_cast<double>(times.size())));
  return times;
}

std::size_t descend(const SearchPlan& plan, BatchTimer& timer) {
  std::size_t best = 0;
  double best_score = time_start(plan, best, timer).back();
  for (std::size_t variable = 0; variable < plan.settings.variables(); ++variable) {
    for (const std::size_t settings : plan.settings.along(best, variable)) {
      if (timer.out_of_time()) return best;
      if (const double score = time_start(plan, settings, timer).back(); score * kGainToLead < best_score) {
        best = settings;
        best_score = score;
      }
    }
  }
  return best;
}

/// The gain at each use, and last of all in the score.
std::vector<Ratio> confirm(const SearchPlan& plan, std::size_t settings, BatchTimer& timer) {
  std::map<std::size_t, std::vector<std::vector<double>>> samples;
  for (std::size_t pair = 0; pair < kPairsOfStarts && (pair < kFewestPairsOfStarts || !timer.out_of_time());
       ++pair) {
    for (const std::size_t side :
         pair % 2 == 0 ? std::array{settings, std::size_t{0}} : std::array{std::size_t{0}, settings}) {
      const std::vector<double> times = time_start(plan, side, timer);
      samples[side].resize(times.size());
      for (std::size_t at = 0; at < times.size(); ++at) samples[side][at].push_back(times[at]);
    }
  }
  std::vector<Ratio> gains;
  for (std::size_t at = 0; at < samples[0].size(); ++at)
    gains.push_back(paired_ratio(samples[0][at], samples[settings][at]));
  return gains;
}

}  // namespace

std::optional<tune::JudgedSettings> search_settings(const SearchPlan& plan, BatchTimer& timer) {
  timer.allow(kShareOfDescent);
  const std::size_t best = descend(plan, timer);
  if (best == 0) {
    timer.settle_on(0);
    return std::nullopt;
  }
  timer.allow(kShareOfConfirming);
  const std::vector<Ratio> gains = confirm(plan, best, timer);
  const auto loses = [](const Ratio& gain) {
    return gain.value < kMostLossAtAUse && gain.interval->high < 1;
  };
  // A workload's score is its time, so there a loss at one size may be the price of a larger gain.
  const bool holds =
      gains.back().interval->low > 1 && (plan.of_workload || std::ranges::none_of(gains, loses));
  timer.settle_on(holds ? best : 0);
  return tune::JudgedSettings{plan.settings.settings(best), gains.back(), holds};
}

}  // namespace collsight::search
