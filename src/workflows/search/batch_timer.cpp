#include "workflows/search/batch_timer.hpp"

#include <algorithm>

#include "base/stats/summary.hpp"

namespace collsight::search {
namespace {

/// A trial this long hides the few microseconds by which ranks are out of step at its start.
constexpr double kTrialUs = 1000;
constexpr double kMostCalls = 32;
constexpr std::size_t kSurveyTrials = 3;

}  // namespace

BatchTimes BatchTimer::read(const tune::SizeUse& use, int calls, bool checks_data,
                            std::span<const Choice> trials) {
  BatchTimes reading =
      measure_({start_, use.collective, use.size, calls, checks_data, {trials.begin(), trials.end()}});
  elapsed_ += reading.took;
  return reading;
}

const Survey& BatchTimer::survey(const tune::SizeUse& use) {
  const std::pair key(use.collective, use.size);
  if (surveys_.contains(key)) return surveys_[key];
  const BatchTimes reading = read(use, 1, false, std::vector<Choice>(kSurveyTrials));
  const double time_us = median(reading.times_us);
  const auto calls = static_cast<int>(std::clamp(kTrialUs / time_us, 1.0, kMostCalls));
  return surveys_[key] = {reading.available, reading.own, reading.nodes, time_us, calls};
}

void BatchTimer::add_rounds(SizeSamples& samples, std::size_t rounds, bool checks_data) {
  std::vector<Choice> order = samples.running;
  std::vector<Choice> trials;
  for (std::size_t round = 0; round < rounds; ++round) {
    std::ranges::shuffle(order, shuffler_);
    trials.insert(trials.end(), order.begin(), order.end());
  }
  for (std::size_t first = 0; first < trials.size(); first += kMostTrials) {
    const auto some = std::span(trials).subspan(first, std::min(trials.size() - first, kMostTrials));
    const BatchTimes reading = read(samples.use, survey(samples.use).calls, checks_data, some);
    for (std::size_t at = 0; at < some.size(); ++at)
      samples.times_us[some[at]].push_back(reading.times_us.at(at));
    samples.wrong_data |= reading.wrong_data;
  }
}

}  // namespace collsight::search
