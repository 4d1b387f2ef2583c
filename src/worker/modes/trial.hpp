// The ranks' side of the trials.
#pragma once

#include "launch/task.hpp"
#include "worker/worker.hpp"

namespace collsight::trials {

struct TrialTask {
  static constexpr const char* kMode = "trial";
  Json trial;  ///< As the plan has it.
  std::filesystem::path recording;
  std::filesystem::path times;
};
COLLSIGHT_TASK_MEMBERS(TrialTask, trial, recording, times)
void run_trial(const TrialTask& task, bench::OwnRanks& ranks);

/// Times all-reduce with each of NCCL's algorithms and protocols.
struct TableTask {
  static constexpr const char* kMode = "table";
  std::filesystem::path recording;
  std::filesystem::path measurements;
};
COLLSIGHT_TASK_MEMBERS(TableTask, recording, measurements)
void measure_table(const TableTask& task, bench::OwnRanks& ranks);

}  // namespace collsight::trials
