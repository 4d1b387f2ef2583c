// At level `launches`, the ops that a communicator replays from CUDA graphs are counted apart from those that
// the program calls. Ranks agree on both counts, since NCCL wants every rank to capture and replay alike.
#pragma once

#include "trace/trace.hpp"

namespace collsight {

/// Gives both kinds one order, the same on every member, and one count for each function. A replayed op is
/// then `enqueued` when its replay reached NCCL's first kernel.
void merge_replays(Communicator& comm);

/// Empty unless `op` is one of the communicator's collectives, and stamps saw its replay.
std::optional<PlaceInGraph> place_in_graph(const Communicator& comm, const Op& op);

}  // namespace collsight
