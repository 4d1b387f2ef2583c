// Two ranks of real NCCL on one GPU, a thread each. Over sockets each has its own copy of NCCL and its own
// host name.
#pragma once

#include <array>
#include <barrier>
#include <filesystem>
#include <functional>
#include <map>
#include <thread>
#include <vector>

#include "base/units.hpp"
#include "contender.hpp"

namespace collsight::benchmark {

/// How the all-reduces of a block are made.
struct Pattern {
  const char* name;
  Nanos kernel{};  ///< Before each.
  bool in_graph = false;
  bool wait_for_each = false;
};

class GpuRanks {
 public:
  static constexpr int kRanks = 2;
  /// With NCCL's kernel events, two threads on one GPU stall in much longer graphs.
  static constexpr int kInGraph = 16;

  GpuRanks(const std::filesystem::path& libnccl, bool direct, Bytes size);
  GpuRanks(const GpuRanks&) = delete;
  GpuRanks& operator=(const GpuRanks&) = delete;
  ~GpuRanks();

  /// The slower rank's time for `count` all-reduces, after as many untimed ones. Each `arm` captures its own
  /// graphs. NCCL's kernel events must be on for all of a communicator's graphs or for none, so on the direct
  /// path the arms with `kernel_events` have a second one.
  Nanos time_all_reduces(const Pattern& pattern, int count, const void* arm, bool kernel_events);

 private:
  struct Rank {
    int number = 0;
    void* nccl = nullptr;
    std::vector<void*> comms;
    std::map<std::pair<const void*, const Pattern*>, void*> graphs;
    void* stream = nullptr;
    void* buffer = nullptr;
    Nanos time{};
    std::jthread thread;
  };

  void on_every_rank(std::function<void(Rank&)> work);

  TemporaryFolder copies_;
  Bytes size_;
  void* driver_;
  void* spin_kernel_ = nullptr;
  std::function<void(Rank&)> work_;  ///< Empty tells the threads to end.
  std::barrier<> turn_{kRanks + 1};
  /// A thread that ran ahead would fill its queue, and block in the driver with a lock that the other needs.
  std::barrier<> in_step_{kRanks};
  std::array<Rank, kRanks> ranks_;
};

}  // namespace collsight::benchmark
