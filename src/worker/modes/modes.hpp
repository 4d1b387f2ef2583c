// What a worker can be told to do. A mode is a function of its task, and a line in the table.
#pragma once

#include "launch/task.hpp"
#include "worker/worker.hpp"

namespace collsight::bench {

struct WorkerMode {
  template <class Task>
  explicit WorkerMode(void (*function)(const Task&, OwnRanks&))
      : name(Task::kMode),
        run([function](const Json& task, OwnRanks& ranks) { function(launch::decoded<Task>(task), ranks); }) {
  }

  std::string name;
  std::function<void(const Json&, OwnRanks&)> run;
};

/// A worker's `main`: does the tasks of the file that is its argument. `own` needs that program's library.
int run_tasks(int argc, char** argv, OpenWorld open, const WorkerMode& own);

}  // namespace collsight::bench
