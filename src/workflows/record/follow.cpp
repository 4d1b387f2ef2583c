#include "workflows/record/follow.hpp"

#include <set>
#include <thread>

#include "launch/interrupt.hpp"

namespace collsight {
namespace {

/// Long enough to remember the pauses that the job got over.
constexpr Nanos kHangWindow = std::chrono::seconds{60};
/// Looking takes at most this share of one of the job's CPUs.
constexpr int kRestPerLook = 10;

using Gist = std::pair<Verdict, std::set<std::pair<Cause, std::vector<int>>>>;

}  // namespace

bool follow_job(const Following& following, const DiagnosisOptions& options, const OnLook& on_look) {
  launch::catch_interruptions();
  LiveRecording recording(following.folder, following.window);
  bool found = false;
  std::optional<Gist> before;
  while (launch::interruption() == 0) {
    const auto next = std::chrono::steady_clock::now() + following.interval;
    if (const std::optional<Trace> trace = recording.look()) {
      const Diagnosis diagnosis = diagnose(*trace, options);
      Gist now{diagnosis.verdict, {}};
      for (const Finding& finding : diagnosis.findings) now.second.emplace(finding.cause, finding.ranks);
      found |= !diagnosis.findings.empty();
      on_look(*trace, diagnosis, std::exchange(before, now) != now);
      if (!trace->running) break;
    }
    while (launch::interruption() == 0 && std::chrono::steady_clock::now() < next)
      std::this_thread::sleep_for(std::chrono::milliseconds{50});
  }
  launch::honour_interruption();
  return found;
}

HangAlarm::HangAlarm(const std::filesystem::path& folder, std::optional<Nanos> hang_after)
    : recording_(folder, kHangWindow), hang_after_(hang_after) {}

std::optional<Diagnosis> HangAlarm::news() {
  const auto began = std::chrono::steady_clock::now();
  if (began < next_look_) return {};
  const std::optional<Trace> trace = recording_.look();
  if (!trace || !trace->running) return {};
  Diagnosis diagnosis = diagnose(*trace, {.hang_after = hang_after_});
  next_look_ = began + kRestPerLook * (std::chrono::steady_clock::now() - began);

  // A mismatch has a cost only if the job hangs on it.
  std::erase_if(diagnosis.findings, [](const Finding& each) {
    return each.cause != Cause::hang && (each.cause != Cause::mismatch || !each.lost);
  });
  diagnosis.notes.clear();
  if (hanging_ != diagnosis.findings.empty()) return {};
  hanging_ = !hanging_;
  return diagnosis;
}

}  // namespace collsight
