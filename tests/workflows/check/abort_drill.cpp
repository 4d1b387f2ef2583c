// Starts NCCL ranks as `check` does, and has them hang, abort and connect anew, twice over.
// Usage: abort_drill threads|processes LOGS
#include <cstdio>
#include <thread>

#include "base/error.hpp"
#include "launch/job.hpp"
#include "worker/backends/nccl/nccl_world.hpp"
#include "worker/data_check.hpp"
#include "worker/worker.hpp"

namespace collsight {
namespace {

constexpr Bytes kDrillSize = 4096;
constexpr std::chrono::milliseconds kHangTime{300};

void drill_rank(bench::World& world, int rank) {
  for (int round = 0; round < 2; ++round) {
    const std::unique_ptr<bench::Backend> backend = world.connect(rank);
    const bench::Call call = bench::call_of_size(Collective::all_reduce, kDrillSize, world.ranks());
    backend->reserve(kDrillSize);
    bench::DataCheck data(*backend, kDrillSize);
    backend->enqueue(call);
    fmt::print("rank {} round {}: {} wrong\n", rank, round, data.verify(call).elements);
    backend->align();

    const std::jthread rescuer([&backend] {
      std::this_thread::sleep_for(kHangTime);
      backend->abort();
    });
    if (rank == 0) continue;
    try {
      backend->enqueue(call);
      backend->wait();
    } catch (const Error& error) {
      fmt::print("rank {} round {}: released: {}\n", rank, round, error.what());
    }
  }
}

void start_drill(const std::string& sharing, const std::filesystem::path& logs) {
  const launch::Placement placement = launch::place_ranks(
      {.ranks = 2, .sharing = sharing == "threads" ? launch::Sharing::threads : launch::Sharing::processes});
  launch::Job job(placement, {.program = std::filesystem::read_symlink("/proc/self/exe"),
                              .variables = {{"COLLSIGHT_DIR", logs / "recording"}},
                              .logs = logs});
  while (!job.ended() && job.failures().empty()) std::this_thread::sleep_for(std::chrono::milliseconds{10});
  if (!job.failures().empty()) throw Error("a rank {}", launch::show_exit(job.failures().front().exit));
}

}  // namespace
}  // namespace collsight

int main(int argc, char** argv) {
  using namespace collsight;
  return bench::worker_main(argc, argv, [](std::span<const std::string> arguments) {
    if (arguments.size() == 2) return start_drill(arguments[0], arguments[1]);
    const std::unique_ptr<bench::World> world = bench::open_nccl_world();
    bench::on_each_rank(*world, [&world](int rank) { drill_rank(*world, rank); });
  });
}
