// Diagnoses each trial's recording and holds the result against what was planted.
#pragma once

#include <vector>

#include "model/finding.hpp"
#include "workflows/trials/trial.hpp"

namespace collsight::trials {

struct Score {
  Trial trial;
  bool ran = false;
  Verdict verdict = Verdict::undecided;
  std::vector<Finding> findings;
  /// By the program's own clock, against its iterations before the onset. Empty for a fault that stops it.
  std::optional<Nanos> lost;
  std::optional<double> slowdown;
  /// How far the usual iteration that was found is from the program's own, as a share of that.
  std::optional<double> iteration_error;

  /// Whether the worst finding has the planted cause and ranks, or there is none where nothing was planted.
  [[nodiscard]] bool right() const;
  /// Whether the fault cost the job next to nothing, as when waits hid it. Then it is neither right nor wrong
  /// to miss it.
  [[nodiscard]] bool had_no_effect() const;
  /// Those that any finding accuses, though nothing was planted in them.
  [[nodiscard]] std::vector<int> innocents() const;
  /// How far the finding's time lost is from the measured one, as a share of that.
  [[nodiscard]] std::optional<double> lost_error() const;
};

std::vector<Score> score_trials(const TrialFolder& folder);

/// Whether all ran, 95% of the faults were named, no innocent rank was, and no healthy run had a finding.
bool meets_targets(const std::vector<Score>& scores);

}  // namespace collsight::trials
