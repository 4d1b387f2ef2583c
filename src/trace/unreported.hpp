// NCCL tells the plugin of some collectives' calls, and of nothing after: symmetric kernels, and in 2.29 and
// 2.30 broadcasts. Each becomes an op with no size and no times.
#pragma once

#include "trace/trace.hpp"

namespace collsight {

/// `calls` are the member's that no op took its id from, by time. Those that ran unreported join its
/// messages, with no number yet. The first that may still be inside NCCL becomes its pending call.
void add_unreported(Member& member, std::span<const PendingCall> calls);

/// Moves them among the collectives, and raises every later `order` to make room. Where a rank's recording
/// lacks calls, they cannot be counted up to its next reported collective, and keep no number.
void number_unreported(const Trace& trace, Communicator& comm);

}  // namespace collsight
