// One collective on one rank, from the program's call to the socket and back.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/matching/budget.hpp"

namespace collsight {

/// Narrows down which collective to explain. Of those that fit, the slowest is taken.
struct CollectiveChoice {
  std::optional<std::string> comm;  ///< Its name, or the first hex digits of its id.
  std::optional<Collective> function;
  std::optional<std::uint32_t> seq;
  std::optional<int> rank;  ///< The default is the last to arrive.
};

struct PathStage {
  std::string_view name;
  std::string_view functions;  ///< NCCL's.
  std::string_view what;
  std::string_view runs_on;  ///< caller, host callback, GPU, progress or socket helper.
  std::optional<std::uint32_t> thread;
  std::optional<Nanos> start;  ///< From the start of the run. Both are empty if it was not recorded.
  std::optional<Nanos> duration;
  bool shares_time = false;  ///< NCCL raises no event between it and the stage before, whose time it repeats.
  std::string detail;        ///< What was measured within it, or why nothing was.
};

/// All channels' steps to one peer, or from it. The waits are a step's median.
struct PeerSteps {
  int peer = 0;
  bool sends = false;
  std::size_t channels = 0;
  std::size_t steps = 0;
  Bytes bytes = 0;
  std::optional<Nanos> gpu;
  std::optional<Nanos> credit;
  std::optional<Nanos> wire;
  std::optional<Nanos> flush;
};

struct Explanation {
  CollectiveSummary collective;
  int ranks = 0;
  int rank = 0;
  std::string host;
  std::optional<int> channels;
  Nanos origin{};  ///< The first thing seen of it on that rank.
  std::vector<PathStage> stages;
  std::vector<PeerSteps> peers;
};

/// Throws if no collective fits. An `imported` trace is another tool's, and has no level to raise.
Explanation explain(const Trace& trace, const CollectiveChoice& choice, bool imported = false);

}  // namespace collsight
