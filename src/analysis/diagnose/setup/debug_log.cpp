// What NCCL's own log shows: the error that ended a job, and how far its set-up came.
#include <algorithm>
#include <array>

#include "analysis/diagnose/setup/setup.hpp"
#include "base/text.hpp"

namespace collsight {
namespace {

struct KnownWarning {
  std::string_view words;  ///< In lower case.
  ErrorKind error;
};

/// The first that fits is taken. Other warnings become notes, since NCCL gets over many.
constexpr auto kKnownWarnings = std::to_array<KnownWarning>({
    {"message truncated", ErrorKind::mismatch},
    {"collective mismatch", ErrorKind::mismatch},
    {"mismatched nccl version", ErrorKind::versions_differ},
    {"duplicate gpu detected", ErrorKind::duplicate_gpu},
    {"got completion", ErrorKind::fabric},
    {"ibv_modify_qp failed", ErrorKind::fabric},
    {"ibv_reg_mr", ErrorKind::locked_memory},
    {"ibv_create_", ErrorKind::locked_memory},
    {"/dev/shm", ErrorKind::shared_memory},
    {"shared memory segment", ErrorKind::shared_memory},
    {"out of memory", ErrorKind::gpu_memory},
    {"cuda failure", ErrorKind::cuda},
    {"no socket interface found", ErrorKind::no_interface},
    {"connect to ", ErrorKind::no_connection},
    {"connection closed by remote peer", ErrorKind::peer_gone},
    {"connection reset by peer", ErrorKind::peer_gone},
});

/// One error brings on others, so the first counts, unless it only says that a peer went away.
std::optional<LoggedError> first_error(const DebugLog& log) {
  std::optional<LoggedError> first;
  for (const LoggedWarning& warning : log.warnings) {
    const auto* known =
        std::ranges::find_if(kKnownWarnings, [text = lowered(warning.text)](const KnownWarning& each) {
          return text.find(each.words) != std::string::npos;
        });
    if (known == kKnownWarnings.end()) continue;
    if (known->error != ErrorKind::peer_gone) return LoggedError{known->error, warning};
    if (!first) first = {known->error, warning};
  }
  return first;
}

void add_error(const DebugLog& log, const LoggedError& error, Assessment& assessment) {
  Finding finding{.cause = error.error == ErrorKind::mismatch          ? Cause::mismatch
                           : error.error == ErrorKind::versions_differ ? Cause::settings_differ
                                                                       : Cause::error,
                  .host = error.warning.host,
                  .detail = error};
  for (const LoggedProcess& process : log.processes) {
    if (process.rank && process.host == error.warning.host && process.pid == error.warning.pid)
      finding.ranks = {*process.rank};
  }
  // A benchmark's own last words only say that NCCL failed.
  const auto is_echo = [](const Finding& each) { return each.cause == Cause::error; };
  std::ranges::copy_if(assessment.findings, std::back_inserter(finding.related), is_echo);
  std::erase_if(assessment.findings, is_echo);
  assessment.add(std::move(finding));
}

bool uses(const DebugLog& log, const char* transport) {
  return std::ranges::any_of(
      log.processes, [transport](const LoggedProcess& each) { return each.transports.contains(transport); });
}

}  // namespace

void judge_warnings(const DebugLog& log, bool survived, Assessment& assessment) {
  constexpr std::size_t kMostWarningNotes = 6;
  const std::optional<LoggedError> error = survived ? std::nullopt : first_error(log);
  if (error) add_error(log, *error, assessment);
  std::size_t others = 0;
  for (const LoggedWarning& warning : log.warnings) {
    const bool named = error && warning.place == error->warning.place && warning.text == error->warning.text;
    if (!named && ++others <= kMostWarningNotes)
      assessment.note({.code = NoteCode::nccl_warning, .warning = warning});
  }
  if (others > kMostWarningNotes)
    assessment.note({.code = NoteCode::more_nccl_warnings, .count = others - kMostWarningNotes});
}

bool judge_debug_log(const DebugLog& log, bool survived, Assessment& assessment) {
  judge_warnings(log, survived, assessment);
  find_transport_fallback(log, assessment);
  assessment.add(find_differing_settings(log));
  if (uses(log, "NET/IB") && !uses(log, "NET/IB/GDRDMA")) assessment.note({NoteCode::no_gpudirect});

  std::set<std::string> unready;
  for (const LoggedProcess& process : log.processes) {
    if (process.began > process.ready) unready.insert(process.host);
  }
  if (!unready.empty() && !survived)
    assessment.note({.code = NoteCode::unfinished_set_up, .names = {unready.begin(), unready.end()}});
  return log.warnings.empty() && unready.empty() && std::ranges::any_of(log.processes, &LoggedProcess::ready);
}

}  // namespace collsight
