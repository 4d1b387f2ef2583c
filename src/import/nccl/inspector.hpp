// NCCL Inspector's logs: a JSON object for each collective that it kept.
#pragma once

#include <string>
#include <vector>

#include "base/input.hpp"
#include "import/streams/unread.hpp"
#include "trace/trace.hpp"

namespace collsight::imports {

struct InspectedOp {
  Op op;  ///< It has a start only in a verbose log.
  Nanos dumped{};
  std::optional<Nanos> length;
};

/// One rank's side of a communicator.
struct InspectedSide {
  std::string file;
  std::uint64_t comm = 0;
  std::string name;
  int comm_rank = 0;
  int ranks = 0;
  int nodes = 0;
  std::string host;
  int pid = 0;
  std::vector<InspectedOp> ops;
};

std::vector<InspectedSide> read_inspector(Input& input, Unread& unread);

/// `run` chooses among jobs that ran at different times.
Trace trace_of(std::vector<InspectedSide> sides, const std::string& run, std::vector<std::string>& notes,
               Unread& unread);

}  // namespace collsight::imports
