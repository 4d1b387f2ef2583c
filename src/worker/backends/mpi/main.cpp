// The MPI worker: this process as a rank of the MPI job that started it.
#include <exception>

#include "base/error.hpp"
#include "probes/writer/environment.hpp"
#include "worker/backends/mpi/mpi_backend.hpp"
#include "worker/modes/modes.hpp"
#include "worker/rank_locations.hpp"
#include "worker/relay_task.hpp"

namespace collsight::bench {
namespace {

/// Initialises MPI, which a process can do once.
class MpiWorld final : public World {
 public:
  MpiWorld() {
    int provided = 0;
    check_mpi(MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &provided), "MPI_Init_thread");
    if (provided < MPI_THREAD_SERIALIZED) throw Error("this MPI serves only a process's first thread");
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks_);
    if (const int started = record::launcher_ranks().value_or(ranks_); started != ranks_) {
      throw Error(
          "the launcher started {} ranks but MPI sees {}; use the mpirun of the Open MPI that collsight "
          "was built with, or srun --mpi=pmix",
          started, ranks_);
    }
  }
  MpiWorld(const MpiWorld&) = delete;
  MpiWorld& operator=(const MpiWorld&) = delete;

  ~MpiWorld() override {
    // It would wait for the other ranks, which after an error may be waiting for this one.
    if (std::uncaught_exceptions() == 0) MPI_Finalize();
  }

  [[nodiscard]] int ranks() const override { return ranks_; }
  [[nodiscard]] std::vector<int> own_ranks() const override { return {rank_}; }
  std::unique_ptr<Backend> connect(int /*rank*/) override { return connect_mpi(); }
  [[nodiscard]] RankPlace place(int /*rank*/) const override { return host_place(); }

 private:
  int rank_ = 0;
  int ranks_ = 0;
};

std::unique_ptr<World> open_mpi_world() { return std::make_unique<MpiWorld>(); }

void run_relay(const RelayTask& task, OwnRanks& ranks) {
  ranks.world();
  std::string bytes = task.bytes;
  check_mpi(MPI_Bcast(bytes.data(), static_cast<int>(bytes.size()), MPI_CHAR, 0, MPI_COMM_WORLD),
            "MPI_Bcast");
  write_file(task.answer, bytes);
}

}  // namespace
}  // namespace collsight::bench

int main(int argc, char** argv) {
  using namespace collsight::bench;
  return run_tasks(argc, argv, open_mpi_world, WorkerMode(run_relay));
}
