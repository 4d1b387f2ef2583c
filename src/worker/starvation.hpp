// Starves a rank's NCCL threads for as long as it lives: they must share one CPU with busy threads.
#pragma once

#include <sched.h>

#include <atomic>
#include <thread>
#include <utility>
#include <vector>

#include "base/units.hpp"

namespace collsight::bench {

class Starvation {
 public:
  /// Call it on the rank's own thread, once it has connected. NCCL's threads are those with NCCL's names and
  /// those that inherited this thread's. Throws if there is none.
  explicit Starvation(int rank);
  Starvation(const Starvation&) = delete;
  Starvation& operator=(const Starvation&) = delete;
  ~Starvation();

  /// From now on the busy threads work this long and then rest for a millisecond, rather than never.
  void set_burst(Nanos burst) { burst_ = burst; }

 private:
  std::vector<std::pair<int, cpu_set_t>> pinned_;  ///< Each thread, and the CPUs that it had.
  std::atomic<Nanos> burst_{};
  std::vector<std::jthread> busy_;
};

}  // namespace collsight::bench
