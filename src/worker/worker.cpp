#include "worker/worker.hpp"

#include <cstdio>
#include <cstdlib>

namespace collsight::bench {
namespace {

constexpr int kWorkerFailed = 2;

}  // namespace

World& OwnRanks::world() {
  if (!world_) world_ = open_();
  return *world_;
}

void OwnRanks::each(const std::function<void(int, ProgressLog&)>& work) {
  // Made here, so that their threads do not inherit a rank's name.
  for (const int rank : world().own_ranks()) logs_.try_emplace(rank, launch::progress_file(progress_, rank));
  on_each_rank(world(), [&](int rank) {
    ProgressLog& log = logs_.at(rank);
    try {
      log.report(RankState::connecting, "connecting");
      work(rank, log);
      // It tells this rank from one that never gets here.
      log.count_call();
    } catch (const std::exception& error) {
      log.report(RankState::failed, error.what());
      std::fprintf(stderr, "rank %d: %s\n", rank, error.what());
      std::fflush(stdout);
      std::_Exit(kWorkerFailed);
    }
  });
}

void OwnRanks::each_connected(const std::function<void(ConnectedRank&)>& work) {
  each([&](int number, ProgressLog& log) {
    const OwnedBackend backend(world_->connect(number).release());
    ConnectedRank rank{*world_, *backend, log};
    // On a shared GPU, no kernel may wait for a rank that still allocates.
    rank.align();
    work(rank);
    rank.injector.stop();
    rank.align();
  });
}

void OwnRanks::finish() {
  for (auto& [rank, log] : logs_) log.report(RankState::finished, "");
}

int worker_main(int argc, char** argv, const std::function<void(std::span<const std::string>)>& body) {
  // NCCL logs to stdout, and a rank that is killed must not take its last lines with it.
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  try {
    body(std::vector<std::string>(argv + 1, argv + argc));
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return kWorkerFailed;
  }
}

}  // namespace collsight::bench
