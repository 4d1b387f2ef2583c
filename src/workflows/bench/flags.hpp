// What a user asks of `collsight bench`, in nccl-tests' terms, and the request that follows from it.
#pragma once

#include "workflows/bench/measure.hpp"
#include "workflows/bench/note.hpp"

namespace collsight::measure {

struct Flags {
  launch::Wishes wishes;
  std::vector<Collective> collectives;  ///< With none, all that the ranks can run.
  bool as_nccl_tests = false;           ///< Whether to default to its one rank and one batch.

  std::optional<int> threads;  ///< -t
  std::optional<int> gpus;     ///< -g
  Bytes smallest = Bytes{32} << 20U;
  Bytes largest = Bytes{32} << 20U;
  Bytes step = Bytes{1} << 20U;
  int factor = 1;
  std::optional<DataType> type = DataType::float32;  ///< For these three, none is all.
  std::optional<Reduction> reduction = Reduction::sum;
  std::optional<int> root = 0;

  std::optional<int> iterations;
  int warm_ups = 1;
  int grouped = 1;
  int cycles = 1;
  int average = 1;
  int checks = 1;
  int blocking = 0;
  int graph_launches = 0;
  int registration = 0;
  int unalign = 0;
  std::optional<int> timeout_s;  ///< 0 is none.
  std::optional<int> cta_policy;
  int parallel_init = 0;
  int cpu_time = 0;
  int timestamps = 0;
  int per_iteration = 0;
  int skipped_iterations = 0;

  Timing timing = Timing::host;
  std::optional<double> precision;
  double series_time_s = 2;
  bool dispatch = false;
  std::vector<bench::Fault> faults;
};

struct Benchmark {
  Flags flags;  ///< Without those that were put aside.
  Request request;
  std::vector<int> colours;          ///< By rank: NCCL_TESTS_SPLIT's number for its group.
  std::optional<double> least_gbps;  ///< NCCL_TESTS_MIN_BW.
  std::vector<BenchNote> notes;      ///< What was put aside, and why.

  [[nodiscard]] const bench::SweepSpec& stage() const { return request.plan.stages.front(); }
  [[nodiscard]] bool has_choices() const {
    return request.choices && request.placement.backend == launch::BackendKind::nccl;
  }
};

/// Looks at the machine, the launcher and nccl-tests' variables. Throws for what cannot run.
Benchmark plan_benchmark(Flags flags);

/// The collectives of nccl-tests.
std::span<const Collective> benchmarked_collectives();

/// "alltoall_perf".
std::string program_of(Collective collective);

/// Reads "all_reduce,alltoall_perf"; "all" gives none.
std::vector<Collective> parse_benchmarked(std::string_view text);

}  // namespace collsight::measure
