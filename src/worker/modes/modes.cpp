#include "worker/modes/modes.hpp"

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "worker/modes/lab.hpp"
#include "worker/modes/search.hpp"
#include "worker/modes/sweep.hpp"
#include "worker/modes/trial.hpp"

namespace collsight::bench {

int run_tasks(int argc, char** argv, OpenWorld open, const WorkerMode& own) {
  const std::array modes{
      WorkerMode(run_sweep),
      WorkerMode(run_pairs),
      WorkerMode(search::run_batches),
      WorkerMode(lab::run_replicate),
      WorkerMode(trials::run_trial),
      WorkerMode(trials::measure_table),
      own,
  };
  return worker_main(argc, argv, [&](std::span<const std::string> arguments) {
    if (arguments.size() != 1) throw Error("no task file; this program is a worker that collsight starts");
    const auto file = launch::read_encoded<launch::TaskFile>(arguments.front());
    OwnRanks ranks(open, file.progress);
    for (const Json& task : file.tasks) {
      const auto* mode = std::ranges::find(modes, task.at("mode").get<std::string>(), &WorkerMode::name);
      if (mode == modes.end()) throw Error("{}: unknown mode {}", arguments.front(), task.at("mode").dump());
      mode->run(task, ranks);
    }
    ranks.finish();
  });
}

}  // namespace collsight::bench
