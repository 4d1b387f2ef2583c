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

enum class StageKind : std::uint8_t {
  api_call,
  task_queue,
  group_end,
  plan,
  launch,
  post,
  post_in_callback,
  progress,
  kernel,
  steps,
  sockets,
  helper_sockets,
  completion,
  mpi_call,
  mpi_sockets,
};

/// What was measured within a stage, or why nothing was.
struct StageNote {
  enum class Code : std::uint8_t {
    untimed,
    needs_kernels,
    needs_steps,
    needs_sockets,
    needs_newer_nccl,
    imported,
    from_graph,
    never_ended,
    no_transfer,
    no_socket_call,
    proxy_asleep,
    proxy_awake,
    queued,  ///< For `time`, on the stream.
    waited,  ///< For `time`, for `rank`.
    ranks_missing,
    arrived_last,
    socket_use,
  };
  Code code{};
  Nanos time{};
  int rank = 0;
  SocketUse sent;
  SocketUse received;
};

struct PathStage {
  StageKind kind{};
  std::optional<std::uint32_t> thread;
  std::optional<Nanos> start;  ///< From the start of the run. Both are empty if it was not recorded.
  std::optional<Nanos> duration;
  bool shares_time = false;  ///< NCCL raises no event between it and the stage before, whose time it repeats.
  std::vector<StageNote> notes;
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

/// Fills in the stages and peers for the member at `place`.
void add_path(const Trace& trace, const Match& match, std::size_t place, Explanation& explanation);

}  // namespace collsight
