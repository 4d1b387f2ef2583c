#include "workflows/trials/score.hpp"

#include <numeric>
#include <set>

#include "analysis/diagnose/diagnosis.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "model/measurements_file.hpp"
#include "trace/recording.hpp"

namespace collsight::trials {
namespace {

std::vector<Nanos> read_times(const std::filesystem::path& file) {
  constexpr Bytes kLargestFile = Bytes{1} << 20U;
  constexpr double kLongestIterationUs = 3600e6;
  const std::string text = read_file(file, kLargestFile);
  std::vector<Nanos> times;
  for (const std::string_view line : split(text, '\n')) {
    const std::optional<double> us = to_number<double>(trimmed(line));
    if (us && *us >= 0 && *us <= kLongestIterationUs) times.push_back(from_us(*us));
  }
  return times;
}

void add_measured_loss(const std::vector<Nanos>& times, Score& score) {
  const bool slows = score.trial.cause && !score.trial.stops_the_job();
  if (!slows || score.trial.onset < 1 || std::ssize(times) <= score.trial.onset) return;
  const auto onset = times.begin() + score.trial.onset;
  const Nanos healthy = (times.end() - onset) * baseline_of({times.begin(), onset});
  score.lost = std::accumulate(onset, times.end(), Nanos{}) - healthy;
  score.slowdown = share(*score.lost, healthy);
}

/// The mean of the middle half. Time slices make iterations long and short in turn, and a median is either.
Nanos usual_time(std::span<const Nanos> times) {
  std::vector<Nanos> sorted(times.begin(), times.end());
  std::ranges::sort(sorted);
  const std::ptrdiff_t quarter = std::ssize(sorted) / 4;
  return std::accumulate(sorted.begin() + quarter, sorted.end() - quarter, Nanos{}) /
         (std::ssize(sorted) - 2 * quarter);
}

/// Of the iterations from the onset on.
std::optional<double> iteration_error(const Loop& loop, std::span<const Nanos> own, int onset) {
  const std::ptrdiff_t count =
      std::min(std::ssize(loop.steady_times()), std::ssize(own) - std::max(1, onset));
  if (count <= 0) return std::nullopt;
  const auto last = static_cast<std::size_t>(count);
  return share(usual_time(loop.steady_times().last(last)), usual_time(own.last(last))) - 1;
}

}  // namespace

bool Score::right() const {
  if (!ran || findings.empty()) return ran && !trial.cause;
  return findings.front().cause == trial.cause && findings.front().ranks == trial.culprits();
}

bool Score::had_no_effect() const {
  constexpr double kLeastEffect = 0.03;
  return findings.empty() && slowdown && *slowdown < kLeastEffect;
}

std::vector<int> Score::innocents() const {
  std::set<int> accused;
  for (const Finding& finding : findings) accused.insert(finding.ranks.begin(), finding.ranks.end());
  for (const int culprit : trial.culprits()) accused.erase(culprit);
  return {accused.begin(), accused.end()};
}

std::optional<double> Score::lost_error() const {
  const std::optional<Nanos> stated = findings.empty() ? std::nullopt : findings.front().lost;
  return right() && lost && stated ? std::optional(share(*stated, *lost) - 1) : std::nullopt;
}

std::vector<Score> score_trials(const TrialFolder& folder) {
  const bool has_table = std::filesystem::exists(folder.table());
  const Measurements table = has_table ? read_measurements(folder.table()) : Measurements{};
  std::vector<Score> scores;
  for (const Trial& trial : folder.read_plan()) {
    Score& score = scores.emplace_back(Score{
        trial, std::filesystem::exists(folder.times(trial)) && holds_recording(folder.recording(trial))});
    if (!score.ran) continue;
    Trace trace = read_recording(folder.recording(trial));
    trace.running = false;
    // The table is of ranks that are threads, which a real job's are not.
    Diagnosis diagnosis = diagnose(trace, {.table = has_table && !trial.is_job() ? &table : nullptr});
    score.verdict = diagnosis.verdict;
    score.findings = std::move(diagnosis.findings);
    const std::vector<Nanos> times = read_times(folder.times(trial));
    add_measured_loss(times, score);
    if (diagnosis.iterations && !trial.stops_the_job())
      score.iteration_error = iteration_error(diagnosis.iterations->loop, times, trial.onset);
  }
  return scores;
}

bool meets_targets(const std::vector<Score>& scores) {
  constexpr double kLeastRight = 0.95;
  double faults = 0;
  double named = 0;
  for (const Score& score : scores) {
    if (!score.ran || !score.innocents().empty() || (!score.trial.cause && !score.right())) return false;
    faults += score.trial.cause && !score.had_no_effect() ? 1 : 0;
    named += score.trial.cause && score.right() ? 1 : 0;
  }
  return named >= kLeastRight * faults;
}

}  // namespace collsight::trials
