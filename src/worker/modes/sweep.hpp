// The tasks of `bench` and `check`: a sweep, and the pairwise pass.
#pragma once

#include "launch/task.hpp"
#include "worker/pair_pass.hpp"
#include "worker/plan.hpp"
#include "worker/worker.hpp"

namespace collsight::bench {

struct SweepTask {
  static constexpr const char* kMode = "sweep";
  Plan plan;
  std::filesystem::path measurements;  ///< The file that rank 0 writes.
};
void run_sweep(const SweepTask& task, OwnRanks& ranks);

struct PairsTask {
  static constexpr const char* kMode = "pairs";
  PairPass pass;
  Plan after;  ///< The sweep that came before. Its slow link stays slow.
};
void run_pairs(const PairsTask& task, OwnRanks& ranks);

COLLSIGHT_TASK_MEMBERS(SweepTask, plan, measurements)
COLLSIGHT_TASK_MEMBERS(PairsTask, pass, after)
COLLSIGHT_TASK_MEMBERS(PairPass, size, time_limit, file, scratch)
COLLSIGHT_TASK_MEMBERS(Plan, stages, time_limit, faults)
COLLSIGHT_TASK_MEMBERS(Fault, kind, rank, peer, delay)
COLLSIGHT_TASK_MEMBERS(Traffic, spread, matrix)
COLLSIGHT_TASK_MEMBERS(SweepSpec, collectives, sizes, types, reductions, roots, out_of_place, in_place,
                       cycles, as_nccl_tests, traffic, groups, tier, method)
COLLSIGHT_TASK_MEMBERS(Method, timing, blocking, over_ranks, warm_ups, iterations, grouped, graph_launches,
                       precision, fewest_samples, most_samples, series_time, single_calls, dispatch, checks,
                       unalign, rotates, memory, diagnosed)

}  // namespace collsight::bench
