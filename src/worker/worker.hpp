// The body of a worker program, and the ranks on which it runs its tasks.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>

#include "worker/injector.hpp"
#include "worker/progress.hpp"

namespace collsight::bench {

using OpenWorld = std::unique_ptr<World> (*)();

/// A rank on the communicator of all ranks.
struct ConnectedRank {
  const World& world;
  Backend& backend;
  ProgressLog& progress;
  Injector injector{world, backend};

  /// `Backend::align`, as a call that the supervisor sees.
  void align() {
    progress.count_call();
    backend.align();
  }
};

/// This process's ranks, each with its progress. Nothing is opened for tasks that use none.
class OwnRanks {
 public:
  OwnRanks(OpenWorld open, std::filesystem::path progress) : open_(open), progress_(std::move(progress)) {}

  World& world();

  /// Runs `work` on each, which connects by itself. A rank that meets an error writes it as its last progress
  /// and ends the process at once, since the others would wait for it for ever.
  void each(const std::function<void(int rank, ProgressLog&)>& work);
  /// The same on a new communicator of all ranks.
  void each_connected(const std::function<void(ConnectedRank&)>& work);

  void finish();

 private:
  OpenWorld open_;
  std::filesystem::path progress_;
  std::map<int, ProgressLog> logs_;
  std::unique_ptr<World> world_;
};

/// Runs a worker's `main` on its arguments, and turns an error into a line in its log and the exit status.
int worker_main(int argc, char** argv, const std::function<void(std::span<const std::string>)>& body);

}  // namespace collsight::bench
