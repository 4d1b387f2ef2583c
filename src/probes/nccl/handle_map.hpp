// The next plugin's handle for each of ours, in bounded memory.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <mutex>
#include <unordered_map>

#include "probes/nccl/handle.hpp"

namespace collsight::nccl {

class HandleMap {
 public:
  /// NCCL names calls and ops as parents after their stop, and never says when it has finished with one.
  /// Those are kept until many newer ones of the same life have come.
  enum class Life : std::uint8_t { as_parent, in_graph, until_stop };

  void add(Handle ours, void* theirs, Life life);
  /// Null if there is none.
  void* find(Handle ours);
  void* stop(Handle ours);

 private:
  struct Stored {
    void* theirs;
    Life life;
  };
  struct Shard {
    std::mutex mutex;
    std::unordered_map<std::uint64_t, Stored> entries;
    std::array<std::deque<std::uint64_t>, 2> oldest_first;  ///< By life.
  };

  Shard& shard_of(Handle handle) { return shards_[handle.id() % shards_.size()]; }

  /// A prime number of them, so that ids that rise in even steps use them all.
  std::array<Shard, 17> shards_;
};

}  // namespace collsight::nccl
