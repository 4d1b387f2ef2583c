#include "worker/task.hpp"

#include <cstdio>
#include <cstdlib>
#include <map>

#include "worker/worker.hpp"

namespace collsight::bench {

void run_task(const std::filesystem::path& progress, World& world,
              const std::function<void(Backend&, ProgressLog&)>& work) {
  // Made here, so that their threads do not inherit a rank's name.
  std::map<int, ProgressLog> logs;
  for (const int rank : world.own_ranks()) logs.try_emplace(rank, progress_file(progress, rank));
  on_each_rank(world, [&](int rank) {
    ProgressLog& log = logs.at(rank);
    // Outside the `try`, so that an error does not release it.
    std::unique_ptr<Backend> backend;
    try {
      backend = world.connect(rank);
      log.count_call();
      // On a shared GPU, no kernel may wait for a rank that still allocates.
      backend->align();
      work(*backend, log);
      backend->align();
      backend.reset();
      log.end(RankState::finished, "");
    } catch (const std::exception& error) {
      log.end(RankState::failed, error.what());
      std::fprintf(stderr, "rank %d: %s\n", rank, error.what());
      std::fflush(stdout);
      std::_Exit(kWorkerFailed);
    }
  });
}

}  // namespace collsight::bench
