// Whether a recorded job is still running.
#pragma once

#include "trace/trace.hpp"

namespace collsight {

/// A writer shows a sign of life ten times a second, and a staged one is copied every second.
constexpr Nanos kLongestSilence = std::chrono::seconds{5};

/// False if it has exited, or ran on this host and is gone.
bool may_live(const Rank& rank);

/// One look has only the wall clocks to go by, and believes whichever host's is nearest to this one's.
/// `read_at` is this host's, from before the files were read.
bool is_running(const Trace& trace, Nanos read_at);

}  // namespace collsight
