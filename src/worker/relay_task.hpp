// How NCCL ranks under mpirun get their communicator's id without linking MPI: each starts an MPI worker.
#pragma once

#include "launch/task.hpp"

namespace collsight::bench {

struct RelayTask {
  static constexpr const char* kMode = "relay";
  std::string bytes;             ///< As many on every rank.
  std::filesystem::path answer;  ///< Takes rank 0's.
};
COLLSIGHT_TASK_MEMBERS(RelayTask, bytes, answer)

}  // namespace collsight::bench
