// The NCCL worker.
#include "worker/backends/nccl/nccl_world.hpp"
#include "worker/backends/nccl/survey.hpp"
#include "worker/modes/modes.hpp"

int main(int argc, char** argv) {
  using namespace collsight::bench;
  return run_tasks(argc, argv, open_nccl_world, WorkerMode(run_survey));
}
