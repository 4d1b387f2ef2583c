// The wording that findings share.
#pragma once

#include <string>

#include "model/finding.hpp"
#include "trace/trace.hpp"

namespace collsight {

/// A finding with the rank's host and GPU filled in, where it was recorded.
Finding finding_against(const Trace& trace, Cause cause, int rank);

/// "rank 3 (node-b)".
std::string show_rank(const Trace& trace, int rank);

/// "communicator 0x…", with its name if it has one.
std::string show_communicator(const Communicator& comm);
/// "all_reduce #12 of 4 MiB", "send #3 of 8 B to rank 2".
std::string show_op(const Op& op, const Communicator& comm);
/// "4.1 s, 31% of the run".
std::string show_cost(Nanos lost, Nanos run_time);
std::string capitalised(std::string text);

}  // namespace collsight
