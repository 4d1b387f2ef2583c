#include "analysis/compare/compare.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "analysis/compare/noise.hpp"
#include "base/error.hpp"
#include "base/stats/summary.hpp"
#include "base/transformed.hpp"

namespace collsight::compare {
namespace {

/// A disturbance of a moment spans up to four sizes of a real sweep. Three quarters of six are more.
constexpr std::size_t kFewestTogether = 6;
constexpr double kMostDisagreeing = 0.25;

SideResult result_of(const Samples& samples, double centre) {
  SideResult result{.time_us = std::exp(centre),
                    .runs = samples.by_run.size(),
                    .wrong = samples.wrong,
                    .choice = samples.choice};
  for (const auto& run : samples.by_run) result.samples += run.second.size();
  return result;
}

Direction outcome_of(double shift, double noise) {
  if (std::abs(shift) <= noise) return Direction::same;
  return shift > 0 ? Direction::slower : Direction::faster;
}

/// A shift too small to tell at any one size is sure if nearly all its neighbours share it.
void judge_together(std::span<const Scatter> sizes, const Noise& noise, double least,
                    std::span<Change> changes) {
  if (sizes.size() < kFewestTogether || !std::ranges::all_of(sizes, &Scatter::known)) return;
  const std::vector<double> shifts = transformed(sizes, &Scatter::shift);
  const Direction common = outcome_of(median(shifts), std::max(least, noise.of_all(sizes)));
  const double most_share =
      quantile(shifts, common == Direction::slower ? kMostDisagreeing : 1 - kMostDisagreeing);
  if (common == Direction::same || outcome_of(most_share, least) != common) return;
  for (std::size_t at = 0; at < sizes.size(); ++at) {
    if (outcome_of(shifts[at], least) == common) changes[at].outcome = common;
  }
}

ComparedCurve judge(const CaseCurve& cases, std::span<const Scatter> sizes, const Noise& noise,
                    double least) {
  ComparedCurve curve{cases.collective, cases.variant};
  const std::vector<double> each = noise.of_each(sizes);
  for (const auto& [size, one] : cases.sizes) {
    const std::size_t at = curve.changes.size();
    Change& change = curve.changes.emplace_back(
        Change{size, result_of(one[0], sizes[at].centre[0]), result_of(one[1], sizes[at].centre[1])});
    if (!sizes[at].known) continue;
    change.noise = std::exp(std::max(least, each[at]));
    change.outcome = outcome_of(sizes[at].shift(), std::max(least, each[at]));
  }
  // All sizes; those bound by latency; those bound by bandwidth.
  const std::size_t half = sizes.size() / 2;
  const std::span changes(curve.changes);
  judge_together(sizes, noise, least, changes);
  judge_together(sizes.first(half), noise, least, changes.first(half));
  judge_together(sizes.subspan(half), noise, least, changes.subspan(half));
  if (std::ranges::all_of(sizes, &Scatter::known))
    curve.noise = std::exp(
        std::max(least, sizes.size() < kFewestTogether ? std::ranges::min(each) : noise.of_all(sizes)));
  return curve;
}

std::size_t count_changes(const Comparison& comparison, const auto& holds) {
  std::size_t count = 0;
  for (const ComparedCurve& curve : comparison.curves) count += std::ranges::count_if(curve.changes, holds);
  return count;
}

/// None, unless every run has a loop.
std::vector<JobTimes> jobs_of(std::span<const ComparedRun> runs) {
  std::vector<JobTimes> jobs;
  for (const ComparedRun& run : runs) {
    if (!run.job) return {};
    jobs.push_back(*run.job);
  }
  return jobs;
}

/// A run that broke off has lost its largest sizes, so those that are left cannot clear it.
std::vector<SideFault> faults_of(std::span<const ComparedRun> runs, const Cases& cases) {
  std::vector<SideFault> faults;
  if (cases.with_wrong_data > 0) faults.push_back({SideFault::Code::wrong_data, cases.with_wrong_data});
  for (const ComparedRun& run : runs) faults.insert(faults.end(), run.faults.begin(), run.faults.end());
  if (cases.unmatched[0] > 0 && std::ranges::any_of(runs, &ComparedRun::cut_short))
    faults.push_back({SideFault::Code::cut_short, cases.unmatched[0]});
  return faults;
}

}  // namespace

std::string_view name(Direction outcome) {
  constexpr std::array<std::string_view, 4> kNames{"same", "slower", "faster", "unjudged"};
  return kNames.at(static_cast<std::size_t>(outcome));
}

std::size_t Comparison::count(Direction outcome) const {
  return count_changes(*this, [outcome](const Change& change) { return change.outcome == outcome; });
}

std::size_t Comparison::regressions(double share) const {
  return count_changes(*this, [share](const Change& change) { return change.regressed(share); });
}

bool Comparison::failed() const {
  if (!threshold) return false;
  const bool slower =
      job ? job->outcome != Direction::same && job->ratio() > 1 + *threshold : regressions(*threshold) > 0;
  return slower || !faults.empty();
}

std::vector<Stretch> Comparison::stretches(Direction outcome) const {
  std::vector<Stretch> all;
  for (const ComparedCurve& curve : curves) {
    const auto end = curve.changes.end();
    for (auto first = std::ranges::find(curve.changes, outcome, &Change::outcome); first != end;) {
      const auto last =
          std::find_if(first, end, [outcome](const Change& each) { return each.outcome != outcome; });
      all.push_back({&curve, {first, last}, median(transformed(std::span(first, last), &Change::ratio))});
      first = std::ranges::find(last, end, outcome, &Change::outcome);
    }
  }
  std::ranges::stable_sort(all, std::greater<>(),
                           [](const Stretch& each) { return std::abs(std::log(each.ratio)); });
  return all;
}

Comparison compare(std::span<const ComparedRun> before, std::span<const ComparedRun> after,
                   double least_change) {
  const Cases cases = match_cases(before, after);
  std::vector<std::vector<Scatter>> scatters;
  for (const CaseCurve& curve : cases.curves)
    scatters.push_back(transformed(curve.sizes, [](const auto& size) { return scatter_of(size.second); }));
  const Noise noise(scatters);
  Comparison comparison{.differences = cases.differences,
                        .only_before = cases.unmatched[0],
                        .only_after = cases.unmatched[1],
                        .faults = faults_of(after, cases)};
  for (std::size_t at = 0; at < scatters.size(); ++at)
    comparison.curves.push_back(judge(cases.curves[at], scatters[at], noise, std::log1p(least_change)));
  const std::array jobs{jobs_of(before), jobs_of(after)};
  if (!jobs[0].empty() && !jobs[1].empty()) comparison.job = compare_jobs(jobs[0], jobs[1], least_change);
  return comparison;
}

Comparison compare_sides(const ComparedSides& sides, std::optional<double> least_change,
                         std::optional<double> threshold) {
  const auto& [before, after] = sides;
  Comparison comparison =
      compare(before.runs, after.runs, least_change.value_or(std::min(kLeastChange, threshold.value_or(1))));
  if (comparison.curves.empty() && !comparison.job) {
    throw Error(
        "{} and {} have no collective of one size and configuration in common; collsight export lists what "
        "each holds",
        before.path.string(), after.path.string());
  }
  comparison.threshold = threshold;
  return comparison;
}

}  // namespace collsight::compare
