// The MPI worker.
#include "worker/backends/mpi/mpi_world.hpp"
#include "worker/modes/modes.hpp"
#include "worker/relay_task.hpp"

int main(int argc, char** argv) {
  using namespace collsight;
  const auto relay = [](const bench::RelayTask& task, bench::OwnRanks& ranks) {
    ranks.world();
    write_file(task.answer, bench::broadcast_text(task.bytes));
  };
  return bench::run_tasks(argc, argv, bench::open_mpi_world, bench::WorkerMode(+relay));
}
