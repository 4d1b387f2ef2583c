// Joins the stand-in for NCCL to load and ask a tuner as NCCL does. A collective fails unless all ranks chose
// alike, and its time depends on the choice, with 2% of noise:
//   ring/simple, the default   3000 µs + 0.1 µs a byte, and 30% less with 2 channels from 16 KiB
//   tree/ll, for all-reduce    1500 µs + 0.4 µs a byte, which is faster up to 5000 bytes
//   ring/ll and tree/simple    twice the default
// LL128 and all else is unavailable. An algorithm's first use takes 80 ms more. NCCL_SOCKET_NTHREADS=2 saves
// 30%. With STAND_IN_WRONG, tree/ll gives wrong sums. STAND_IN_HANG=N makes the Nth collective hang.
#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <random>
#include <string>
#include <utility>

#include "probes/tuner/interface.hpp"

struct UniqueId {
  std::array<char, 128> text;
};

extern "C" {
int plain_ncclCommInitRank(void** comm, int ranks, UniqueId id, int rank);
int plain_ncclCommDestroy(void* comm);
int plain_ncclAllGather(const void* from, std::byte* to, std::size_t count, int type, void* comm,
                        void* stream);
int plain_ncclAllReduce(const void* from, void* to, std::size_t count, int type, int op, void* comm,
                        void* stream);
int plain_ncclReduceScatter(const void* from, void* to, std::size_t count, int type, int op, void* comm,
                            void* stream);
int plain_ncclBroadcast(const void* from, void* to, std::size_t count, int type, int root, void* comm,
                        void* stream);
}

namespace {

enum Function { kBroadcast = 0, kAllGather = 2, kReduceScatter = 3, kAllReduce = 4 };
enum Pair { kTreeLl = 0, kTreeSimple = 2, kRingLl = 3, kRingSimple = 5 };

constexpr int kInt32 = 2;
constexpr int kFloat64 = 8;
constexpr int kInternalError = 3;

/// Each rank has its own copy of this library, or its own process.
struct Tuned {
  const collsight::tuner::TunerV6* plugin = nullptr;
  void* context = nullptr;
  std::size_t ranks = 0;
  std::minstd_rand dice;
  std::array<bool, 2> connected{};
  int collectives = 0;
  int pair = 0;
} tuned;

std::string variable(const char* name) { return std::getenv(name) != nullptr ? std::getenv(name) : ""; }

double time_us(int pair, int channels, double bytes) {
  const double usual = 3000 + 0.1 * bytes;
  if (pair == kTreeLl) return 1500 + 0.4 * bytes;
  if (pair != kRingSimple) return 2 * usual;
  return channels == 2 && bytes >= 16384 ? 0.7 * usual : usual;
}

void pass_time(double us) {
  static void* const function = ::dlsym(::dlopen("libcuda.so.1", RTLD_NOW), "stand_in_pass_time");
  reinterpret_cast<void (*)(double)>(function)(us);
}

int choose(Function function, std::size_t elements, int type, void* comm, void* stream) {
  const std::size_t bytes = elements * (type == kFloat64 ? 8 : 4);
  if (std::to_string(++tuned.collectives) == variable("STAND_IN_HANG")) ::pause();
  std::array<float, 21> costs{};
  costs.fill(-1);
  costs[kRingSimple] = 10;
  costs[kRingLl] = 20;
  if (function == kAllReduce) costs[kTreeLl] = costs[kTreeSimple] = 30;
  const std::array offered = costs;
  int channels = 0;
  if (tuned.plugin != nullptr) {
    if (const int error =
            tuned.plugin->decide(tuned.context, function, bytes, 1, costs.data(), 7, 3, 0, &channels))
      return error;
  }
  const auto cheapest =
      std::ranges::min_element(costs, {}, [](float cost) { return cost < 0 ? 1e9F : cost; }) - costs.begin();
  tuned.pair = static_cast<int>(cheapest);

  const int own = tuned.pair * 1000 + channels;
  std::array<int, 8> all{};
  plain_ncclAllGather(&own, reinterpret_cast<std::byte*>(all.data()), 1, kInt32, comm, stream);
  if (offered.at(cheapest) < 0 ||
      std::count(all.begin(), all.begin() + tuned.ranks, own) != static_cast<long>(tuned.ranks))
    return kInternalError;

  if (!std::exchange(tuned.connected.at(cheapest / 3), true)) pass_time(80'000);
  pass_time(time_us(tuned.pair, channels, static_cast<double>(bytes)) *
            (variable("NCCL_SOCKET_NTHREADS") == "2" ? 0.7 : 1) *
            std::lognormal_distribution(0.0, 0.02)(tuned.dice));
  return 0;
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

int ncclCommInitRank(void** comm, int ranks, UniqueId id, int rank) {
  tuned = {.ranks = static_cast<std::size_t>(ranks), .dice = std::minstd_rand(1000 * rank + 17)};
  const std::string path = variable("NCCL_TUNER_PLUGIN");
  if (void* library = path.empty() ? nullptr : ::dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL)) {
    tuned.plugin = static_cast<const collsight::tuner::TunerV6*>(::dlsym(library, "ncclTunerPlugin_v6"));
    const std::size_t nodes = variable("STAND_IN_GPUS") == "1" ? tuned.ranks : 1;
    if (const int error =
            tuned.plugin->init(&tuned.context, 1, tuned.ranks, nodes, nullptr, nullptr, nullptr))
      return error;
  }
  return plain_ncclCommInitRank(comm, ranks, id, rank);
}

int ncclCommDestroy(void* comm) {
  if (tuned.plugin != nullptr) tuned.plugin->finalize(tuned.context);
  return plain_ncclCommDestroy(comm);
}

int ncclAllReduce(const void* from, float* to, std::size_t count, int type, int op, void* comm,
                  void* stream) {
  if (const int error = choose(kAllReduce, count, type, comm, stream)) return error;
  const int result = plain_ncclAllReduce(from, to, count, type, op, comm, stream);
  if (tuned.pair == kTreeLl && !variable("STAND_IN_WRONG").empty()) to[count - 1] += 1;
  return result;
}

int ncclAllGather(const void* from, std::byte* to, std::size_t count, int type, void* comm, void* stream) {
  const int error = choose(kAllGather, count * tuned.ranks, type, comm, stream);
  return error != 0 ? error : plain_ncclAllGather(from, to, count, type, comm, stream);
}

int ncclReduceScatter(const void* from, void* to, std::size_t count, int type, int op, void* comm,
                      void* stream) {
  const int error = choose(kReduceScatter, count * tuned.ranks, type, comm, stream);
  return error != 0 ? error : plain_ncclReduceScatter(from, to, count, type, op, comm, stream);
}

int ncclBroadcast(const void* from, void* to, std::size_t count, int type, int root, void* comm,
                  void* stream) {
  const int error = choose(kBroadcast, count, type, comm, stream);
  return error != 0 ? error : plain_ncclBroadcast(from, to, count, type, root, comm, stream);
}
}
#pragma GCC visibility pop
