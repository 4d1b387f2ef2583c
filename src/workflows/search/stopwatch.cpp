#include "workflows/search/stopwatch.hpp"

#include <algorithm>

#include "base/stats/summary.hpp"

namespace collsight::search {
namespace {

/// A trial this long hides the few microseconds by which ranks are out of step at its start.
constexpr double kTrialUs = 1000;
constexpr double kMostCalls = 32;
constexpr std::size_t kSurveyTrials = 3;

}  // namespace

BatchTimes Stopwatch::read(const Batch& batch) {
  BatchTimes reading = measure_(batch);
  elapsed_ += reading.took;
  return reading;
}

const Survey& Stopwatch::survey(Collective collective, Bytes size) {
  if (const auto known = surveys_.find({collective, size}); known != surveys_.end()) return known->second;
  const BatchTimes reading = read({start_, collective, size, 1, false, std::vector<Choice>(kSurveyTrials)});
  const double time_us = median(reading.times_us);
  const auto calls = static_cast<int>(std::clamp(kTrialUs / time_us, 1.0, kMostCalls));
  return surveys_[{collective, size}] = {reading.available, reading.own, reading.nodes, time_us, calls};
}

Stopwatch::Rounds Stopwatch::run_rounds(Collective collective, Bytes size, std::vector<Choice> choices,
                                        std::size_t rounds, bool checks_data) {
  std::vector<Choice> trials;
  for (std::size_t round = 0; round < rounds; ++round) {
    std::ranges::shuffle(choices, shuffler_);
    trials.insert(trials.end(), choices.begin(), choices.end());
  }
  const int calls = survey(collective, size).calls;
  Rounds result;
  for (std::span<const Choice> left = trials; !left.empty();) {
    const std::span<const Choice> some = left.first(std::min(left.size(), kMostTrials));
    const BatchTimes reading =
        read({start_, collective, size, calls, checks_data, {some.begin(), some.end()}});
    for (std::size_t at = 0; at < some.size(); ++at)
      result.times_us[some[at]].push_back(reading.times_us.at(at));
    result.wrong_data = result.wrong_data || reading.wrong_data;
    left = left.subspan(some.size());
  }
  return result;
}

}  // namespace collsight::search
