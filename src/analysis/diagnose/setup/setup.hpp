// The analyses of how a job was set up, from a trace or from NCCL's log.
#pragma once

#include "analysis/matching/accusation.hpp"
#include "trace/debug_log.hpp"

namespace collsight {

std::vector<Finding> find_transport_fallback(const Trace& trace);
void find_transport_fallback(const DebugLog& log, Assessment& assessment);

std::vector<Finding> find_differing_settings(const Trace& trace);
std::vector<Finding> find_differing_settings(const DebugLog& log);

/// Names the error that ended the job, unless it is known to have `survived`. Other warnings become notes.
void judge_warnings(const DebugLog& log, bool survived, Assessment& assessment);

/// Sockets between hosts, errors, and settings that differ. True if the log rules them out.
bool judge_debug_log(const DebugLog& log, bool survived, Assessment& assessment);

}  // namespace collsight
