// The MPI worker. With "--relay TEXT FILE" it only writes rank 0's TEXT to each rank's FILE: that is how NCCL
// ranks under mpirun get their communicator's id without linking MPI.
#include "base/files.hpp"
#include "worker/backends/mpi/mpi_world.hpp"
#include "worker/known_series.hpp"
#include "worker/modes/lab.hpp"
#include "worker/modes/trial.hpp"
#include "worker/pair_pass.hpp"
#include "worker/worker.hpp"

int main(int argc, char** argv) {
  using namespace collsight;
  return bench::worker_main(argc, argv, [](std::span<const std::string> arguments) {
    const std::unique_ptr<bench::World> world = bench::open_mpi_world();
    if (arguments.size() == 3 && arguments[0] == "--relay") {
      write_file(arguments[2], bench::broadcast_text(arguments[1]));
    } else if (!trials::serve_trials(arguments, *world)) {
      if (bench::serve_pairs(arguments, *world) || bench::serve_rest_of_plan(arguments, *world)) return;
      if (!lab::serve_lab(arguments, *world)) bench::run_worker(arguments, *world);
    }
  });
}
