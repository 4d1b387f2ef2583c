#include "probes/summary/anomalies.hpp"

#include <algorithm>
#include <utility>
#include <vector>

namespace collsight::summary {
namespace {

/// Four stretches in a row below all but one of the twelve before them come by chance once in some hundreds.
constexpr std::size_t kSlowStretches = 4;
constexpr std::size_t kMostUsualStretches = 12;
constexpr std::size_t kFewestUsualStretches = 3;
/// A little less than what makes a finding.
constexpr double kLeastFall = 0.04;

constexpr std::int64_t kShortestPauseNs = 1'000'000'000;
/// Below any fall, since the summaries themselves show who held the others up.
constexpr double kWorthOfPause = kLeastFall / 2;

}  // namespace

std::optional<Anomaly> AnomalyWatch::fall_in_pace() {
  if (paces_.size() < kFewestUsualStretches + kSlowStretches) return std::nullopt;
  const auto slow = paces_.end() - kSlowStretches;
  std::vector<double> usual;
  for (auto each = paces_.begin(); each != slow; ++each) usual.push_back(each->calls_per_ns);
  std::ranges::sort(usual);
  const double now =
      std::ranges::max_element(slow, paces_.end(), {}, &StretchPace::calls_per_ns)->calls_per_ns;
  const double median = usual[usual.size() / 2];
  if (now >= usual[1] || now > (1 - kLeastFall) * median) return std::nullopt;
  const Anomaly found{std::prev(slow)->from_ns, slow->until_ns, 1 - now / median};
  paces_.erase(paces_.begin(), slow);
  return found;
}

std::optional<Anomaly> AnomalyWatch::add(const format::StretchRecord& stretch) {
  if (last_ && (stretch.slot != last_->slot || stretch.last_ns <= last_->last_ns)) return std::nullopt;
  const std::optional<format::StretchRecord> before = std::exchange(last_, stretch);
  if (!before || stretch.incomplete != 0) return std::nullopt;
  if (paces_.size() == kMostUsualStretches + kSlowStretches) paces_.pop_front();
  paces_.push_back({stretch.calls / static_cast<double>(stretch.last_ns - before->last_ns), before->last_ns,
                    stretch.last_ns});
  if (std::optional<Anomaly> fall = fall_in_pace()) return fall;
  // Pauses while a job sets itself up are no measure of later ones.
  if (paces_.size() <= kFewestUsualStretches) return std::nullopt;
  const std::int64_t gap = stretch.first_ns - before->last_ns;
  const bool is_longest = gap > kShortestPauseNs && gap / 2 > longest_gap_ns_;
  longest_gap_ns_ = std::max(longest_gap_ns_, gap);
  return is_longest ? std::optional(Anomaly{before->last_ns, stretch.first_ns, kWorthOfPause}) : std::nullopt;
}

}  // namespace collsight::summary
