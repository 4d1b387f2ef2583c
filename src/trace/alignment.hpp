// Moves every host's times onto the first host's clock. Ranks leave a collective at nearly the same moment
// however late any of them came, so completions show the offset and the drift between hosts.
#pragma once

#include <span>

#include "trace/trace.hpp"

namespace collsight {

/// `wall_offsets` turn each of the trace's clocks into wall-clock time. They place a host that shares no
/// timed collective with the others. Afterwards times count from the start of the run.
/// With `islands`, hosts that share collectives only with each other are aligned among themselves.
void align_clocks(Trace& trace, std::span<const Nanos> wall_offsets, bool islands = false);

}  // namespace collsight
