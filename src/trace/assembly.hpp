// Puts the writers of one run together: ranks, communicators, connections and one clock.
#pragma once

#include <span>

#include "trace/process_ranks.hpp"
#include "trace/runs.hpp"
#include "trace/trace.hpp"

namespace collsight {

Trace assemble(RecordedRun run);

/// `processes` has an entry for each of the run's.
void add_socket_calls(const RecordedRun& run, std::span<const ProcessRanks> processes,
                      std::map<int, Rank>& ranks);

/// `wall_offsets` turn each of the trace's clocks into wall-clock time. They place a host that shares no
/// timed collective with the others. Afterwards times count from the start of the run.
/// With `islands`, hosts that share collectives only with each other are aligned among themselves.
void align_clocks(Trace& trace, std::span<const Nanos> wall_offsets, bool islands = false);

}  // namespace collsight
