// Two real NCCL ranks on one GPU: a thread each, with its own copy of the library and its own host name.
#pragma once

#include <array>
#include <barrier>
#include <filesystem>
#include <functional>
#include <thread>

#include "base/units.hpp"
#include "contender.hpp"

namespace collsight::benchmark {

class GpuRanks {
 public:
  static constexpr int kRanks = 2;
  /// Untimed all-reduces before each block, to wake the proxy threads and bring the ranks into step.
  static constexpr int kLeadIn = 3;

  GpuRanks(const std::filesystem::path& libnccl, Bytes size);
  GpuRanks(const GpuRanks&) = delete;
  GpuRanks& operator=(const GpuRanks&) = delete;
  ~GpuRanks();

  /// The slower rank's time for `count` all-reduces, waiting for the GPU after each or only after the last.
  Nanos time_all_reduces(int count, bool wait_for_each);

 private:
  struct Rank {
    int number = 0;
    void* nccl = nullptr;
    void* comm = nullptr;
    void* stream = nullptr;
    void* buffer = nullptr;
    Nanos time{};
    std::jthread thread;
  };

  void on_every_rank(std::function<void(Rank&)> work);

  TemporaryFolder copies_;
  Bytes size_;
  void* driver_;
  std::function<void(Rank&)> work_;  ///< Empty tells the threads to end.
  std::barrier<> turn_{kRanks + 1};
  std::array<Rank, kRanks> ranks_;
};

}  // namespace collsight::benchmark
