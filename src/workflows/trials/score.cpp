#include "workflows/trials/score.hpp"

#include <numeric>

#include "analysis/diagnose/diagnosis.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "model/measurements_file.hpp"
#include "trace/recording.hpp"

namespace collsight::trials {
namespace {

void add_measured_loss(const std::filesystem::path& file, Score& score) {
  constexpr Bytes kLargestFile = Bytes{1} << 20U;
  constexpr double kLongestIterationUs = 3600e6;
  const std::string text = read_file(file, kLargestFile);
  std::vector<Nanos> times;
  for (const std::string_view line : split(text, '\n')) {
    const std::optional<double> us = to_number<double>(trimmed(line));
    if (us && *us >= 0 && *us <= kLongestIterationUs) times.push_back(from_us(*us));
  }
  if (score.trial.slowdown == 0 || score.trial.onset < 1 || std::ssize(times) <= score.trial.onset) return;
  const auto onset = times.begin() + score.trial.onset;
  const Nanos healthy = (times.end() - onset) * baseline_of({times.begin(), onset});
  score.lost = std::accumulate(onset, times.end(), Nanos{}) - healthy;
  score.slowdown = share(*score.lost, healthy);
}

}  // namespace

bool Score::right() const {
  if (!ran || findings.empty()) return ran && !trial.cause;
  return findings.front().cause == trial.cause && findings.front().rank() == trial.rank;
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
    // The table is of ranks that are threads, which PyTorch's are not.
    score.findings = diagnose(trace, {.table = has_table && !trial.in_pytorch ? &table : nullptr}).findings;
    add_measured_loss(folder.times(trial), score);
  }
  return scores;
}

bool meets_targets(const std::vector<Score>& scores) {
  constexpr double kLeastRight = 0.95;
  double faults = 0;
  double named = 0;
  for (const Score& score : scores) {
    if (!score.ran || (!score.trial.cause && !score.right())) return false;
    faults += score.trial.cause ? 1 : 0;
    named += score.trial.cause && score.right() ? 1 : 0;
  }
  return named >= kLeastRight * faults;
}

}  // namespace collsight::trials
