// Tells apart the runs that were recorded into one folder under one job id, or none.
#pragma once

#include <vector>

#include "trace/start_order.hpp"
#include "trace/writer_trace.hpp"

namespace collsight {

/// The writers of one process, oldest first.
using ProcessWriters = std::vector<WriterTrace>;
using RecordedRun = std::vector<ProcessWriters>;

/// Newest first. No run has a rank twice.
std::vector<RecordedRun> split_into_runs(std::vector<WriterTrace> writers);

RunStart start_of(const RecordedRun& run);

bool has_communicators(const ProcessWriters& process);
bool has_ranks(const RecordedRun& run);

/// The job-wide rank of each slot of a process: the launcher's, else its rank in its largest communicator.
std::map<int, int> ranks_of_slots(const ProcessWriters& process);

}  // namespace collsight
