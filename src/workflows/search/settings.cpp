#include "workflows/search/settings.hpp"

#include <algorithm>
#include <cmath>

namespace collsight::search {
namespace {

constexpr std::size_t kMostProbes = 8;
constexpr std::size_t kRoundsOfAProbe = 9;

/// One start must gain this to take the lead, since starts differ by themselves.
constexpr double kGainToLead = 1.03;

/// Pairs of starts for the proof. It takes no fewer than the second, even past its share of the budget.
constexpr std::size_t kPairsOfStarts = 4;
constexpr std::size_t kFewestPairsOfStarts = 2;
constexpr double kMostLossAtAProbe = 0.95;

constexpr double kShareOfDescent = 0.25;
constexpr double kShareOfConfirming = 0.33;

/// A workload's heaviest uses; or else the first collective's sizes from the largest down, 8 times apart.
std::vector<tune::Use> probes_of(const SearchPlan& plan) {
  std::vector<tune::Use> probes = plan.uses;
  if (!plan.of_workload) {
    probes = {};
    for (auto use = plan.uses.rbegin(); use != plan.uses.rend(); ++use) {
      const bool far_enough = probes.empty() || use->size <= probes.back().size / 8;
      if (use->collective == plan.uses.front().collective && far_enough) probes.push_back(*use);
    }
  }
  probes.resize(std::min(probes.size(), kMostProbes));
  return probes;
}

class Starts {
 public:
  Starts(const SearchPlan& plan, Stopwatch& stopwatch) : plan_(plan), stopwatch_(stopwatch) {}

  /// The default's time at each probe on a new start, and last of all the score: the workload's time, or
  /// without one the geometric mean.
  std::vector<double> sample(std::size_t settings) {
    stopwatch_.use_start({settings, made_++});
    std::vector<double> times;
    double total = 0;
    for (const tune::Use& probe : probes_) {
      times.push_back(median(
          stopwatch_.run_rounds(probe.collective, probe.size, {Choice{}}, kRoundsOfAProbe).times_us.at({})));
      total += plan_.of_workload ? probe.calls * times.back() : std::log(times.back());
    }
    times.push_back(plan_.of_workload ? total : std::exp(total / static_cast<double>(probes_.size())));
    return times;
  }

  void settle_on(std::size_t settings) {
    if (settings != latest()) stopwatch_.use_start({settings, made_++});
  }

 private:
  [[nodiscard]] std::size_t latest() const { return stopwatch_.start().settings; }

  const SearchPlan& plan_;
  Stopwatch& stopwatch_;
  std::vector<tune::Use> probes_ = probes_of(plan_);
  int made_ = 0;
};

std::size_t descend(const SettingsGrid& grid, Starts& starts, Stopwatch& stopwatch) {
  std::size_t best = 0;
  double best_score = starts.sample(best).back();
  for (std::size_t variable = 0; variable < grid.variables(); ++variable) {
    for (const std::size_t settings : grid.along(best, variable)) {
      if (stopwatch.out_of_time()) return best;
      if (const double score = starts.sample(settings).back(); score * kGainToLead < best_score) {
        best = settings;
        best_score = score;
      }
    }
  }
  return best;
}

/// The gain at each probe, and last of all in the score.
std::vector<Ratio> confirm(std::size_t settings, Starts& starts, Stopwatch& stopwatch) {
  std::map<std::size_t, std::vector<std::vector<double>>> samples;
  for (std::size_t pair = 0;
       pair < kPairsOfStarts && (pair < kFewestPairsOfStarts || !stopwatch.out_of_time()); ++pair) {
    for (const std::size_t side :
         pair % 2 == 0 ? std::array{settings, std::size_t{0}} : std::array{std::size_t{0}, settings}) {
      const std::vector<double> times = starts.sample(side);
      samples[side].resize(times.size());
      for (std::size_t at = 0; at < times.size(); ++at) samples[side][at].push_back(times[at]);
    }
  }
  std::vector<Ratio> gains;
  gains.reserve(samples[0].size());
  for (std::size_t at = 0; at < samples[0].size(); ++at)
    gains.push_back(paired_ratio(samples[0][at], samples[settings][at]));
  return gains;
}

}  // namespace

std::optional<tune::JudgedSettings> search_settings(const SearchPlan& plan, Stopwatch& stopwatch) {
  Starts starts(plan, stopwatch);
  stopwatch.allow(kShareOfDescent);
  const std::size_t best = descend(plan.settings, starts, stopwatch);
  if (best == 0) {
    starts.settle_on(0);
    return std::nullopt;
  }
  stopwatch.allow(kShareOfConfirming);
  const std::vector<Ratio> gains = confirm(best, starts, stopwatch);
  const auto loses = [](const Ratio& gain) {
    return gain.value < kMostLossAtAProbe && gain.interval->high < 1;
  };
  // A workload's score is its time, so there a loss at one size may be the price of a larger gain.
  const bool holds =
      gains.back().interval->low > 1 && (plan.of_workload || std::ranges::none_of(gains, loses));
  starts.settle_on(holds ? best : 0);
  return tune::JudgedSettings{plan.settings.settings(best), gains.back(), holds};
}

}  // namespace collsight::search
