// What a worker's ranks do for the lab: one run on a communicator of its own, in step with collsight.
#pragma once

#include <fmt/core.h>

#include "worker/modes/sweep.hpp"

namespace collsight::lab {

struct LabTask {
  static constexpr const char* kMode = "lab";
  Collective collective = Collective::all_reduce;
  std::vector<Bytes> sizes;
  int iterations = 0;
  int warmups = 0;
  int cycles = 0;     ///< Of a sweep. With none it is a loop.
  std::string delay;  ///< As the socket probe reads it.
  std::vector<bench::Fault> faults;
  std::string range;
  std::filesystem::path signals;  ///< The beginning of the files' names.

  /// The files through which collsight and the ranks keep step, so that threads can be found and pinned while
  /// the ranks stand still. In the order in which they appear, they are each rank's "ready", collsight's
  /// "go", each rank's "measured", collsight's "release", rank 0's "series" in a sweep, and each rank's
  /// "figures".
  [[nodiscard]] std::filesystem::path signal(std::string_view name, int rank = 0) const {
    return fmt::format("{}.{}.{}", signals.string(), name, rank);
  }
};
COLLSIGHT_TASK_MEMBERS(LabTask, collective, sizes, iterations, warmups, cycles, delay, faults, range, signals)

/// Of a rank that has connected and warmed up.
struct ReadyRank {
  int pid = 0;
  std::vector<int> threads;  ///< Those that have used a connection.
  std::string library;
};
COLLSIGHT_TASK_MEMBERS(ReadyRank, pid, threads, library)

void run_replicate(const LabTask& task, bench::OwnRanks& ranks);

}  // namespace collsight::lab
