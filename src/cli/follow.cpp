#include "cli/follow.hpp"

#include <fmt/core.h>

#include <cstdio>
#include <set>
#include <thread>

#include "base/files.hpp"
#include "base/text.hpp"
#include "launch/interrupt.hpp"
#include "output/export/prometheus.hpp"
#include "output/json/diagnosis.hpp"
#include "output/text/diagnosis.hpp"
#include "trace/recording.hpp"

namespace collsight::cli {
namespace {

/// People are told of a look only if this has changed.
using Gist = std::pair<Verdict, std::set<std::pair<Cause, std::vector<int>>>>;

void show_look(const Diagnosis& diagnosis, bool json, bool last, std::optional<Gist>& shown) {
  Gist now{diagnosis.verdict, {}};
  for (const Finding& finding : diagnosis.findings) now.second.emplace(finding.cause, finding.ranks);
  if (json) {
    fmt::print("{}", json_line(diagnosis_json(diagnosis, "why")));
  } else if (last) {
    fmt::print("At {}, the job has ended.\n{}", show_time(diagnosis.duration), diagnosis_text(diagnosis));
  } else if (now != shown) {
    fmt::print("At {}:\n{}\n", show_time(diagnosis.duration), verdict_text(diagnosis));
  }
  shown = std::move(now);
  std::fflush(stdout);
}

}  // namespace

bool follow_job(const Following& following, const DiagnosisOptions& options) {
  launch::catch_interruptions();
  LiveRecording recording(following.folder, following.window);
  if (!holds_recording(following.folder))
    fmt::print(stderr, "collsight: waiting for a recording in {}\n", printable(following.folder.string()));
  bool found = false;
  std::optional<Gist> shown;
  while (launch::interruption() == 0) {
    const auto next = std::chrono::steady_clock::now() + following.interval;
    if (const std::optional<Trace> trace = recording.look()) {
      const Diagnosis diagnosis = diagnose(*trace, options);
      if (!following.metrics.empty()) write_file(following.metrics, prometheus_text(diagnosis, *trace));
      found |= !diagnosis.findings.empty();
      show_look(diagnosis, following.json, !trace->running, shown);
      if (!trace->running) break;
    }
    while (launch::interruption() == 0 && std::chrono::steady_clock::now() < next)
      std::this_thread::sleep_for(std::chrono::milliseconds{50});
  }
  launch::honour_interruption();
  return found;
}

}  // namespace collsight::cli
