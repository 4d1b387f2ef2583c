// Begins a finding against ranks of a trace.
#pragma once

#include "model/finding.hpp"
#include "trace/trace.hpp"

namespace collsight {

/// With the host and GPU of a single rank filled in, and each one's host as a suspect, where it was recorded.
Finding finding_against(const Trace& trace, Cause cause, std::vector<int> ranks);

/// Empty if the rank was not recorded.
std::string host_of(const Trace& trace, int rank);

}  // namespace collsight
