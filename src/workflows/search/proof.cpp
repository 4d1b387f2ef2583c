#include "workflows/search/proof.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "base/text.hpp"

namespace collsight::search {
namespace {

using tune::Judged;
using tune::SizeGain;
using tune::Standing;

/// Six pairs are the fewest that bound a median with a chance of 95%. Each pass visits every size, so that a
/// size's pairs are spread over time; after the usual passes, only sizes that may be losses.
constexpr std::size_t kPairsInAPass = 6;
constexpr std::size_t kUsualPasses = 3;
constexpr std::size_t kMostPasses = 10;

/// A size loses if it is surely slower and by more than the first, or seems slower by more than the second.
constexpr double kLeastLoss = 0.99;
constexpr double kMostLoss = 0.97;

/// A rule that gains less is not worth having.
constexpr double kLeastGain = 1.01;

struct Duel {
  Bytes size = 0;
  std::vector<double> default_us;
  std::vector<double> tuned_us;
  bool wrong_data = false;

  [[nodiscard]] SizeGain gain() const {
    return {size, median(default_us), median(tuned_us), paired_ratio(default_us, tuned_us),
            default_us.size()};
  }
};

bool loses(const SizeGain& size) {
  return size.gain.value < kMostLoss || (size.gain.value < kLeastLoss && size.gain.interval->high < 1);
}

bool may_go_either_way(const Duel& duel) {
  const SizeGain size = duel.gain();
  return size.gain.interval->high >= kMostLoss && (loses(size) || size.gain.interval->low < kMostLoss);
}

void add_pass(const rules::Rule& rule, Duel& duel, Stopwatch& stopwatch) {
  const Stopwatch::Rounds rounds =
      stopwatch.run_rounds(rule.scope.collective, duel.size, {Choice{}, rule.choice}, kPairsInAPass,
                           /*checks_data=*/duel.default_us.empty());
  std::ranges::copy(rounds.times_us.at({}), std::back_inserter(duel.default_us));
  std::ranges::copy(rounds.times_us.at(rule.choice), std::back_inserter(duel.tuned_us));
  duel.wrong_data = duel.wrong_data || rounds.wrong_data;
}

/// The sizes' errors are independent, so they add as squares.
Ratio gain_over(std::span<const SizeGain> sizes) {
  double sum = 0;
  double below = 0;
  double above = 0;
  for (const SizeGain& size : sizes) {
    sum += std::log(size.gain.value);
    below = std::hypot(below, std::log(size.gain.value / size.gain.interval->low));
    above = std::hypot(above, std::log(size.gain.interval->high / size.gain.value));
  }
  const auto count = static_cast<double>(sizes.size());
  return {std::exp(sum / count), Interval{std::exp((sum - below) / count), std::exp((sum + above) / count)}};
}

Judged judge(const rules::Rule& rule, std::span<const Duel> duels) {
  Judged judged{rule, Standing::holds};
  const auto fail = [&judged](Standing standing, std::string reason) {
    judged.standing = standing;
    judged.reason = std::move(reason);
    return judged;
  };
  if (const auto wrong = std::ranges::find_if(duels, &Duel::wrong_data); wrong != duels.end()) {
    return fail(Standing::wrong_data, "wrong results at " + show_bytes(wrong->size));
  }
  if (duels.back().default_us.empty()) return fail(Standing::untested, "the budget ran out");
  for (const Duel& duel : duels) judged.sizes.push_back(duel.gain());
  judged.gain = gain_over(judged.sizes);
  if (const auto losses = static_cast<std::size_t>(std::ranges::count_if(judged.sizes, loses)); losses > 0) {
    const SizeGain worst =
        std::ranges::min(judged.sizes, {}, [](const SizeGain& size) { return size.gain.value; });
    return fail(
        Standing::slower,
        fmt::format("{:.0f}% slower at {}{}", 100 * (1 / worst.gain.value - 1), show_bytes(worst.size),
                    losses > 1 ? ", and slower at " + counted(losses - 1, "other size") : ""));
  }
  if (judged.gain->value < kLeastGain || judged.gain->interval->low <= 1)
    return fail(Standing::no_gain, "no gain beyond the noise");
  return judged;
}

}  // namespace

Claim claim_of(const rules::Rule& rule, std::span<const tune::Use> uses) {
  std::set<Bytes> sizes{rule.sizes.least, rule.sizes.most};
  for (const tune::Use& use : uses) {
    if (use.collective == rule.scope.collective && rule.sizes.holds(use.size)) sizes.insert(use.size);
  }
  return {rule, {sizes.begin(), sizes.end()}};
}

std::vector<Judged> prove(std::span<const Claim> claims, Stopwatch& stopwatch) {
  std::vector<std::vector<Duel>> duels(claims.size());
  for (std::size_t at = 0; at < claims.size(); ++at) {
    for (const Bytes size : claims[at].sizes) duels[at].push_back({size});
  }
  for (std::size_t pass = 0; pass < kMostPasses; ++pass) {
    for (std::size_t at = 0; at < claims.size(); ++at) {
      for (Duel& duel : duels[at]) {
        const bool wanted = pass < kUsualPasses || (!duel.default_us.empty() && may_go_either_way(duel));
        if (wanted && !stopwatch.out_of_time()) add_pass(claims[at].rule, duel, stopwatch);
      }
    }
  }
  std::vector<Judged> judged;
  judged.reserve(claims.size());
  for (std::size_t at = 0; at < claims.size(); ++at) judged.push_back(judge(claims[at].rule, duels[at]));
  return judged;
}

std::vector<Claim> without_losses(const Judged& judged) {
  std::vector<Claim> claims;
  for (auto first = judged.sizes.begin(); first != judged.sizes.end();) {
    const auto end = std::find_if(first, judged.sizes.end(), loses);
    if (end != first) {
      Claim& claim = claims.emplace_back(Claim{judged.rule});
      claim.rule.sizes = {first->size, std::prev(end)->size};
      std::transform(first, end, std::back_inserter(claim.sizes),
                     [](const SizeGain& size) { return size.size; });
    }
    first = std::find_if_not(end, judged.sizes.end(), loses);
  }
  return claims;
}

tune::Saving predict_saving(std::span<const tune::Use> uses, std::span<const Judged> rules,
                            const Ratio& settings) {
  const Interval besides = settings.interval.value_or(Interval{1, 1});
  tune::Saving saving;
  for (const tune::Use& use : uses) {
    Ratio gain{1, Interval{1, 1}};
    for (const Judged& judged : rules) {
      const auto size = std::ranges::find(judged.sizes, use.size, &SizeGain::size);
      if (judged.stands() && judged.rule.scope.collective == use.collective && size != judged.sizes.end())
        gain = size->gain;
    }
    saving.collectives_us += use.time_us;
    saving.saved_us += use.time_us * (1 - 1 / (gain.value * settings.value));
    saving.interval_us.low += use.time_us * (1 - 1 / (gain.interval->low * besides.low));
    saving.interval_us.high += use.time_us * (1 - 1 / (gain.interval->high * besides.high));
  }
  return saving;
}

}  // namespace collsight::search
