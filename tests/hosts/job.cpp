// hosts_job ROUNDS LATE_RANK [FROM UNTIL]: an MPI program that tells $NCCL_PROFILER_PLUGIN of its all-reduces
// as NCCL would. The host's monotonic clock stands for the GPU's timer. Once under way, a rank writes its
// process id to pid.RANK. With FROM and UNTIL, the rank is late only in those rounds, and each round has more
// calls that take no time, to fill a recording quickly.
#include <dlfcn.h>
#include <mpi.h>
#include <unistd.h>

#include <chrono>
#include <cstdlib>
#include <fstream>
#include <string>
#include <thread>

#include "probes/nccl/interface.hpp"

namespace {

using namespace collsight::nccl;
using namespace std::chrono_literals;

constexpr std::uint64_t kCommunicator = 0x51;
constexpr std::uint64_t kRoundsToGetGoing = 20;
constexpr std::uint64_t kCallsInFullRound = 50;

std::uint64_t timer_ns() {
  return static_cast<std::uint64_t>(std::chrono::steady_clock::now().time_since_epoch() / 1ns);
}

void all_reduce(const PluginV5& plugin, void* context, int rank, std::uint64_t seq, bool meets) {
  const auto start = [&](Event event) {
    void* handle = nullptr;
    event.rank = rank;
    plugin.start(context, &handle, &event);
    return handle;
  };
  void* call = start({.type = kCollectiveCall, .collective_call = {"AllReduce", 1, "ncclFloat32"}});
  plugin.stop(call);
  void* op = start({.type = kCollective,
                    .parent = call,
                    .collective = {{.seq = seq,
                                    .function = "AllReduce",
                                    .count = 1,
                                    .data_type = "ncclFloat32",
                                    .channels = 1,
                                    .algorithm = "RING",
                                    .protocol = "LL"}}});
  plugin.stop(op);
  void* channel = start({.type = kKernelChannel, .parent = op, .kernel_channel = {.gpu_ns = timer_ns()}});
  float value = 1;
  if (meets) MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
  StateArguments ended{.gpu_ns = timer_ns()};
  plugin.state(channel, kChannelStops, &ended);
  plugin.stop(channel);
}

}  // namespace

int main(int argc, char** argv) {
  void* library = ::dlopen(std::getenv("NCCL_PROFILER_PLUGIN"), RTLD_NOW);
  const auto* plugin = static_cast<const PluginV5*>(::dlsym(library, "ncclProfiler_v5"));
  if ((argc != 3 && argc != 5) || plugin == nullptr) return EXIT_FAILURE;
  int rank = 0;
  int ranks = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  void* context = nullptr;
  int mask = 0;
  if (plugin->init(&context, kCommunicator, &mask, "world", ranks, ranks, rank, nullptr) != 0)
    return EXIT_FAILURE;
  const bool has_spell = argc == 5;
  const std::uint64_t calls = has_spell ? kCallsInFullRound : 1;
  for (std::uint64_t round = 0; round < std::stoull(argv[1]); ++round) {
    const bool in_spell = !has_spell || (round >= std::stoull(argv[3]) && round < std::stoull(argv[4]));
    const auto usual = has_spell ? 10ms : 1ms;
    std::this_thread::sleep_for(in_spell && rank == std::stoi(argv[2]) ? (has_spell ? 60ms : 30ms) : usual);
    for (std::uint64_t call = 0; call < calls; ++call)
      all_reduce(*plugin, context, rank, round * calls + call, call == 0);
    if (round == kRoundsToGetGoing) std::ofstream("pid." + std::to_string(rank)) << ::getpid();
  }
  plugin->finalize(context);
  return MPI_Finalize();
}
