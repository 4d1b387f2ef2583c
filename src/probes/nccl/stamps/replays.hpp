// What the job has captured into CUDA graphs. NCCL says nothing when it replays one within a node, so the ops
// of each replay are recorded from here, when the first stamp in the graph shows that it has begun.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <map>
#include <span>
#include <vector>

#include "probes/format/records.hpp"
#include "probes/nccl/names.hpp"

namespace collsight::stamps {

/// Graphs and sites are numbered from 1. A site is the place of a stamp in a graph. One thread at a time.
class Replays {
 public:
  /// One communicator's part of one capture.
  std::uint32_t add_graph(std::uint32_t comm, std::uint64_t comm_id);

  /// The number that the next site will have; 0 if there is no room for it.
  [[nodiscard]] std::uint32_t next_site() const;

  /// Adds a kernel that runs `ops`, at the next site if it is `stamped`. With no ops, it goes on with the
  /// last kernel's.
  void add_kernel(std::uint32_t graph, std::span<const format::OpRecord> ops, bool stamped);

  /// A replay has come to `site`. Gives the id of that launch, or 0 if its times are not wanted.
  std::uint32_t reach(std::uint32_t site);

  /// Some replays went by unseen, so later ones cannot be matched with other ranks'. They count as dropped.
  void lose_count() { count_lost_ = true; }

 private:
  struct Launch {
    std::uint32_t ops = 0;
    bool stamped = false;
    std::uint32_t id = 0;  ///< In the latest replay.
  };
  struct Counts {
    std::uint32_t collectives = 0;
    std::array<std::uint32_t, nccl::kFunctions.size()> by_function{};
  };
  struct Graph {
    std::uint64_t comm_id;
    Counts* counts;
    std::uint32_t first_site = 0;
    std::vector<format::OpRecord> ops;
    std::vector<Launch> launches;
  };
  struct Site {
    std::uint32_t graph;
    std::uint32_t launch;
  };

  static void record_replay(Graph& graph);

  std::map<std::uint32_t, Counts> counts_;  ///< Of each communicator's replays.
  std::deque<Graph> graphs_;
  std::vector<Site> sites_;
  std::size_t ops_ = 0;
  bool count_lost_ = false;
};

}  // namespace collsight::stamps
