// Simulates a training job in the usual parallel layouts, with communication that overlaps work as it does on
// a GPU. A fault's true cost is the difference to the same job without it.
#pragma once

#include <functional>

#include "analysis/diagnose/diagnosed.hpp"

namespace collsight::test {

struct ParallelJob {
  enum class Sharing : std::uint8_t { buckets, shards };  ///< As in DDP, and as in FSDP.

  int stages = 1;
  int replicas = 4;
  int tensor = 1;
  Sharing sharing = Sharing::buckets;
  int layers = 6;         ///< Of a stage.
  int micro_batches = 1;  ///< Gradients are reduced in the last, unless `reduces_each`.
  bool reduces_each = false;
  bool clips = false;  ///< With an all-reduce of the norm.
  int iterations = 40;
  int logs_every = 0;
  int evaluates_every = 0;
  bool sizes_vary = false;
  unsigned seed = 1;
  Nanos forward = 2ms;  ///< Of a layer. Backward takes twice as long.
  Nanos transfer = 300us;
  Nanos clocks_apart{};  ///< If so, each stage has a host of its own.
  /// Multiplies a rank's layers, and adds to its time for input, in an iteration.
  std::function<double(int rank, int iteration)> pace = [](int, int) { return 1.0; };
  std::function<Nanos(int rank, int iteration)> input = [](int, int) { return Nanos{}; };
  /// The rank that stops before a further iteration, or -1 for all. The job is killed `stands_for` later.
  std::optional<int> stops;
  Nanos stands_for{};

  [[nodiscard]] int ranks() const { return stages * replicas * tensor; }
  [[nodiscard]] int stage_of(int rank) const { return rank / (replicas * tensor); }
};

/// Gives the time that its iterations took, without the first.
Nanos write_parallel_job(const std::filesystem::path& folder, const ParallelJob& job);

struct JudgedJob {
  Diagnosis diagnosis;
  Nanos time{};
};
JudgedJob judge(const ParallelJob& job);

}  // namespace collsight::test
