// Judges a job again and again while it runs: for `why --follow`, and for `record --report-hangs`.
#pragma once

#include <functional>

#include "analysis/diagnose/diagnosis.hpp"
#include "trace/live_recording.hpp"

namespace collsight {

struct Following {
  std::filesystem::path folder;
  Nanos interval{};
  Nanos window{};
};

/// `changed` tells whether the verdict, or a finding's cause or ranks, differ from those of the look before.
using OnLook = std::function<void(const Trace& trace, const Diagnosis& diagnosis, bool changed)>;

/// Goes on until the job ends. True if any look had a finding.
bool follow_job(const Following& following, const DiagnosisOptions& options, const OnLook& on_look);

class HangAlarm {
 public:
  HangAlarm(const std::filesystem::path& folder, std::optional<Nanos> hang_after);

  /// Empty unless a hang has begun or ended since the last call. One that has ended leaves no finding.
  std::optional<Diagnosis> news();

 private:
  LiveRecording recording_;
  std::optional<Nanos> hang_after_;
  std::chrono::steady_clock::time_point next_look_;
  bool hanging_ = false;
};

}  // namespace collsight
