// Puts the writers of one run together: ranks, communicators, connections and one clock.
#pragma once

#include <span>

#include "trace/process_ranks.hpp"
#include "trace/runs.hpp"
#include "trace/trace.hpp"

namespace collsight {

/// For a window of a run, `origin_for` gives the start of the run on a rank's monotonic clock.
Trace assemble(RecordedRun run, const std::function<Nanos(const Rank&)>& origin_for = {});

/// `processes` has an entry for each of the run's.
void add_socket_calls(const RecordedRun& run, std::span<const ProcessRanks> processes,
                      std::map<int, Rank>& ranks);

/// `wall_offsets` turn each of the trace's clocks into wall-clock time. They place a host that shares no
/// timed collective with the others. Afterwards times count from the start of the run: the first rank's, or
/// `start` on the first clock. With `islands`, hosts that share collectives only with each other are aligned
/// among themselves.
void align_clocks(Trace& trace, std::span<const Nanos> wall_offsets, bool islands = false,
                  std::optional<Nanos> start = {});

}  // namespace collsight
