// What `why` says of other tools' files: all that each of them allows, and what it does not.
#pragma once

#include "analysis/diagnose/diagnosis.hpp"
#include "trace/evidence.hpp"

namespace collsight {

Diagnosis diagnose(const Evidence& evidence, const DiagnosisOptions& options = {});

// Each of these adds its findings, notes and facts. It gives true if it could rule its faults out.

/// Wrong results, runs that failed, dips and unstable sizes.
bool judge_benchmarks(const Evidence& evidence, Diagnosis& diagnosis);

/// Hangs and mismatches.
bool judge_dumps(const Evidence& evidence, Diagnosis& diagnosis);

/// Sockets between hosts, errors, and settings that differ. With `survived`, the job is known to have ended
/// well.
bool judge_debug_log(const DebugLog& log, bool survived, Diagnosis& diagnosis);

}  // namespace collsight
