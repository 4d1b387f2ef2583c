#include "cli/hang_alarm.hpp"

#include "analysis/diagnose/diagnosis.hpp"
#include "base/text.hpp"
#include "output/text/diagnosis.hpp"

namespace collsight::cli {
namespace {

/// Long enough to remember the pauses that the job got over.
constexpr Nanos kHangWindow = std::chrono::seconds{60};
/// Looking takes at most this share of one of the job's CPUs.
constexpr int kRestPerLook = 10;

}  // namespace

Option declare_hang_after(Options& options, std::optional<Nanos>& hang_after) {
  const auto parse = [&hang_after](const std::string& text) {
    hang_after = from_seconds(to_number<double>(text).value_or(0));
  };
  return options
      .parsed("--hang-after", parse,
              "Seconds of standstill that make a hang (default: 10, and 1 once the job has ended)")
      .between(0.1, 1e6)
      .value_name("S");
}

HangAlarm::HangAlarm(const std::filesystem::path& folder, std::optional<Nanos> hang_after)
    : recording_(folder, kHangWindow), hang_after_(hang_after) {}

std::string HangAlarm::news() {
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
  return "collsight: " + (hanging_ ? verdict_text(diagnosis) : "the job moves again\n");
}

}  // namespace collsight::cli
