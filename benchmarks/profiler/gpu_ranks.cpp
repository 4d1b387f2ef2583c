#include "gpu_ranks.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <cstdlib>

#include "base/error.hpp"

namespace collsight::benchmark {
namespace {

constexpr int kFloat32 = 7;
constexpr int kSum = 0;
constexpr unsigned kNonBlockingStream = 1;

struct UniqueId {
  std::array<char, 128> bytes;
};

/// A function of CUDA's driver or of NCCL. Its arguments must have its parameters' types.
class Function {
 public:
  Function(void* library, const char* name) : name_(name), address_(::dlsym(library, name)) {
    if (address_ == nullptr) throw Error("{}", ::dlerror());
  }

  template <class... Arguments>
  void operator()(Arguments... arguments) const {
    const int error = reinterpret_cast<int (*)(Arguments...)>(address_)(arguments...);
    if (error != 0) throw Error("{} failed with error {}", name_, error);
  }

 private:
  const char* name_;
  void* address_;
};

void* load_driver() {
  for (const auto& [name, value] : {std::pair{"CUDA_MODULE_LOADING", "EAGER"},
                                    {"CUDA_DEVICE_MAX_CONNECTIONS", "32"},
                                    {"NCCL_RUNTIME_CONNECT", "0"},
                                    {"NCCL_SOCKET_IFNAME", "lo"},
                                    {"NCCL_IB_DISABLE", "1"},
                                    {"NCCL_PROFILER_PLUGIN", "STATIC_PLUGIN"}}) {
    ::setenv(name, value, 1);
  }
  void* driver = ::dlopen("libcuda.so.1", RTLD_NOW);
  if (driver == nullptr) throw Error("{}; this benchmark needs a GPU", ::dlerror());
  Function(driver, "cuInit")(0U);
  return driver;
}

void enter_gpu(void* driver) {
  void* context = nullptr;
  Function(driver, "cuDevicePrimaryCtxRetain")(&context, 0);
  Function(driver, "cuCtxSetCurrent")(context);
}

/// A copy of NCCL reads its host name once, when it makes its first communicator.
void name_host(void* nccl, int rank) {
  ::setenv("NCCL_HOSTID", fmt::format("rank{}", rank).c_str(), 1);
  UniqueId id{};
  void* comm = nullptr;
  Function(nccl, "ncclGetUniqueId")(&id);
  Function(nccl, "ncclCommInitRank")(&comm, 1, id, 0);
  Function(nccl, "ncclCommDestroy")(comm);
}

}  // namespace

GpuRanks::GpuRanks(const std::filesystem::path& libnccl, Bytes size) : size_(size), driver_(load_driver()) {
  enter_gpu(driver_);
  for (int number = 0; Rank & rank : ranks_) {
    rank.number = number++;
    rank.nccl = load_copy(libnccl, copies_.path() / fmt::format("libnccl-{}.so", rank.number));
    name_host(rank.nccl, rank.number);
    Function(driver_, "cuStreamCreate")(&rank.stream, kNonBlockingStream);
    Function(driver_, "cuMemAlloc_v2")(&rank.buffer, size_);
  }
  UniqueId id{};
  Function(ranks_[0].nccl, "ncclGetUniqueId")(&id);
  for (Rank& rank : ranks_) {
    rank.thread = std::jthread([this, &rank] {
      enter_gpu(driver_);
      for (turn_.arrive_and_wait(); work_; turn_.arrive_and_wait()) {
        work_(rank);
        turn_.arrive_and_wait();
      }
    });
  }
  on_every_rank(
      [id](Rank& rank) { Function(rank.nccl, "ncclCommInitRank")(&rank.comm, kRanks, id, rank.number); });
}

GpuRanks::~GpuRanks() {
  on_every_rank([](Rank& rank) { Function(rank.nccl, "ncclCommDestroy")(rank.comm); });
  work_ = nullptr;
  turn_.arrive_and_wait();
}

void GpuRanks::on_every_rank(std::function<void(Rank&)> work) {
  work_ = std::move(work);
  turn_.arrive_and_wait();
  turn_.arrive_and_wait();
}

Nanos GpuRanks::time_all_reduces(int count, bool wait_for_each) {
  on_every_rank([=, this](Rank& rank) {
    const Function all_reduce(rank.nccl, "ncclAllReduce");
    const Function wait(driver_, "cuStreamSynchronize");
    const auto run = [&](int times) {
      for (int done = 0; done < times; ++done) {
        all_reduce(rank.buffer, rank.buffer, size_ / sizeof(float), kFloat32, kSum, rank.comm, rank.stream);
        if (wait_for_each || done == times - 1) wait(rank.stream);
      }
    };
    run(kLeadIn);
    const auto start = std::chrono::steady_clock::now();
    run(count);
    rank.time = std::chrono::steady_clock::now() - start;
  });
  return std::ranges::max_element(ranks_, {}, &Rank::time)->time;
}

}  // namespace collsight::benchmark
