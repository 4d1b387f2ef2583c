// Gives socket calls to the ranks that made them, and finds the rank at each connection's other end.
#pragma once

#include "trace/process_ranks.hpp"

namespace collsight {

/// `processes` has an entry for each of the run's.
void add_socket_calls(const RecordedRun& run, std::span<const ProcessRanks> processes,
                      std::map<int, Rank>& ranks);

}  // namespace collsight
