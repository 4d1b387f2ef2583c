// The task with which `survey_machine` has a worker try the driver or a library, and its answer.
#pragma once

#include "launch/machine.hpp"
#include "launch/task.hpp"

namespace collsight::launch {

struct SurveyTask {
  static constexpr const char* kMode = "survey";
  std::string subject;  ///< driver, nccl or cupti.
  std::vector<std::string> candidates;
  std::filesystem::path answer;
};
COLLSIGHT_TASK_MEMBERS(SurveyTask, subject, candidates, answer)

struct SurveyAnswer {
  Library library;        ///< The first candidate that loads.
  std::vector<Gpu> gpus;  ///< Of the driver.
};
COLLSIGHT_TASK_MEMBERS(SurveyAnswer, library, gpus)
COLLSIGHT_TASK_MEMBERS(Library, path, version, problem)
COLLSIGHT_TASK_MEMBERS(Gpu, name, uuid, pci, memory, capability)

}  // namespace collsight::launch
