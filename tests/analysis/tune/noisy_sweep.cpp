#include "analysis/tune/noisy_sweep.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "model/rules/index.hpp"

namespace collsight::test {
namespace {

using Truth = NoisySweep::Truth;

constexpr std::size_t kCounts = 3;
constexpr std::size_t kDefault = kCandidates;
constexpr int kFirstRanks = 2;

Bytes size_numbered(std::size_t at) { return Bytes{1024} << at; }

rules::Choice candidate_numbered(std::size_t number) {
  rules::Choice choice = rules::Choice::of_pair(static_cast<int>(number / kCounts));
  choice.channels = static_cast<std::int16_t>(2 << number % kCounts);
  return choice;
}

class Dice {
 public:
  explicit Dice(std::uint64_t seed) : engine_(seed) {}
  double between(double least, double most) { return std::uniform_real_distribution(least, most)(engine_); }
  std::size_t below(std::size_t count) { return engine_() % count; }
  double factor(double spread) { return std::exp(std::normal_distribution(0.0, spread)(engine_)); }

 private:
  std::mt19937_64 engine_;
};

std::array<std::size_t, kCandidates> by_speed(const Truth::value_type& times) {
  std::array<std::size_t, kCandidates> order{};
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&times](std::size_t number) { return times[number]; });
  return order;
}

/// A latency and a bandwidth for each candidate; pairs with more of one tend to have more of the other.
std::pair<Truth, Truth> true_and_modelled_curves(Dice& dice) {
  Truth truth{};
  Truth modelled{};
  for (std::size_t pair = 0; pair < kCandidates / kCounts; ++pair) {
    const double latency = 10 * std::pow(1.35, pair) * dice.factor(0.12);
    const double bandwidth = 2e4 * std::pow(1.4, pair) * dice.factor(0.2);
    const double latency_error = dice.factor(0.25);
    const double bandwidth_error = dice.factor(0.25);
    for (std::size_t number = pair * kCounts; number < (pair + 1) * kCounts; ++number) {
      const double own_latency = latency * dice.factor(0.02);
      const double own_bandwidth = bandwidth * dice.factor(0.02);
      for (std::size_t at = 0; at < kSweptSizes; ++at) {
        const double transfer = static_cast<double>(size_numbered(at)) / own_bandwidth;
        truth[at][number] = own_latency + transfer;
        modelled[at][number] = own_latency * latency_error + transfer * bandwidth_error;
      }
    }
  }
  return {truth, modelled};
}

Truth stepped_truth(Dice& dice) {
  Truth truth{};
  for (std::size_t at = 0; at < kSweptSizes;) {
    Truth::value_type factors{};
    for (double& factor : factors)
      factor = dice.below(4) == 0 ? dice.between(1.005, 1.05) : dice.between(1.05, 1.6);
    factors[dice.below(kCandidates)] = 1;
    factors[kDefault] = dice.below(2) == 0 ? 1 : dice.between(1.05, 1.4);
    for (const std::size_t end = std::min(at + 3 + dice.below(5), kSweptSizes); at < end; ++at) {
      const double usual = 10 + static_cast<double>(size_numbered(at)) / 5e4;
      std::ranges::transform(factors, truth[at].begin(), [usual](double factor) { return usual * factor; });
    }
  }
  return truth;
}

Truth draw_truth(Mistakes mistakes, Dice& dice) {
  if (mistakes == Mistakes::steps) return stepped_truth(dice);
  auto [truth, modelled] = true_and_modelled_curves(dice);
  std::array<bool, kSweptSizes> in_stretch{};
  for (std::size_t left = 1 + dice.below(2); left > 0; --left) {
    const std::size_t length = 3 + dice.below(4);
    std::fill_n(in_stretch.begin() + dice.below(kSweptSizes - length + 1), length, true);
  }
  for (std::size_t at = 0; at < kSweptSizes; ++at) {
    const auto order = by_speed(truth[at]);
    std::size_t taken = order[0];
    if (mistakes == Mistakes::model) taken = by_speed(modelled[at])[0];
    if (mistakes == Mistakes::scattered && dice.below(5) < 2) taken = order[dice.below(6)];
    if (mistakes == Mistakes::stretches && in_stretch[at]) {
      taken = *std::ranges::find_if(
          order, [&](std::size_t number) { return number / kCounts != order[0] / kCounts; });
    }
    truth[at][kDefault] = truth[at][taken];
  }
  return truth;
}

}  // namespace

NoisySweep::NoisySweep(Mistakes mistakes, int topologies, double noise, std::uint64_t seed)
    : csv_("collective,size_bytes,algorithm,protocol,channels,nodes,ranks,pipeOps,regBuff,latency_us\n") {
  Dice dice(seed);
  for (int ranks = kFirstRanks; ranks < kFirstRanks + topologies; ++ranks) {
    const Truth& truth = truths_.emplace_back(draw_truth(mistakes, dice));
    for (std::size_t at = 0; at < kSweptSizes; ++at) {
      for (std::size_t number = 0; number <= kDefault; ++number) {
        const rules::Choice choice = candidate_numbered(number);
        const std::string named = number == kDefault
                                      ? "default,default,-1"
                                      : fmt::format("{},{},{}", rules::word(choice.algorithm),
                                                    rules::word(choice.protocol), choice.channels);
        for (int sample = 0; sample < 3; ++sample) {
          csv_ += fmt::format("allreduce,{},{},1,{},-1,-1,{:.3f}\n", size_numbered(at), named, ranks,
                              truth[at][number] * dice.factor(noise));
        }
      }
    }
  }
}

RuleScore NoisySweep::score(const std::vector<rules::Rule>& rules) const {
  double worse = 0;
  double gained = 0;
  double offered = 0;
  double true_rules = 0;
  int ranks = kFirstRanks;
  for (const Truth& truth : truths_) {
    const rules::Index index(rules, 1, ranks++);
    std::size_t before = kDefault;
    for (std::size_t at = 0; at < kSweptSizes; ++at) {
      const auto& times = truth[at];
      const rules::Answer* answer =
          index.find({Collective::all_reduce, size_numbered(at)}, [](rules::Choice) { return true; });
      std::size_t picked = 0;
      while (picked < kDefault && (answer == nullptr || candidate_numbered(picked) != answer->choice))
        ++picked;
      const std::size_t fastest = by_speed(times)[0];
      worse += times[picked] > 1.02 * times[kDefault] ? 1 : 0;
      gained += 1 - times[picked] / times[kDefault];
      offered += 1 - times[fastest] / times[kDefault];
      const std::size_t worthy = times[kDefault] > 1.02 * times[fastest] ? fastest : kDefault;
      true_rules += worthy != kDefault && worthy != before ? 1 : 0;
      before = worthy;
    }
  }
  return {worse / static_cast<double>(truths_.size() * kSweptSizes), gained / offered,
          static_cast<double>(rules.size()) / true_rules};
}

}  // namespace collsight::test
