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

constexpr int kThreadLocalCapture = 1;

constexpr const char* kSpinKernel = R"(
.version 7.0
.target sm_70
.address_size 64
.visible .entry spin(.param .u64 ns) {
  .reg .u64 until, now;
  .reg .pred early;
  ld.param.u64 until, [ns];
  mov.u64 now, %globaltimer;
  add.u64 until, until, now;
again:
  mov.u64 now, %globaltimer;
  setp.lt.u64 early, now, until;
  @early bra again;
  ret;
}
)";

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

void* load_driver(bool direct) {
  if (direct) {
    ::setenv("NCCL_MULTI_RANK_GPU_ENABLE", "1", 1);
    ::setenv("NCCL_MAX_CTAS", "4", 1);
  }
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

GpuRanks::GpuRanks(const std::filesystem::path& libnccl, bool direct, Bytes size)
    : size_(size), driver_(load_driver(direct)) {
  enter_gpu(driver_);
  void* module = nullptr;
  Function(driver_, "cuModuleLoadData")(&module, kSpinKernel);
  Function(driver_, "cuModuleGetFunction")(&spin_kernel_, module, "spin");
  for (int number = 0; Rank & rank : ranks_) {
    rank.number = number++;
    rank.nccl = direct ? ::dlopen(libnccl.c_str(), RTLD_NOW)
                       : load_copy(libnccl, copies_.path() / fmt::format("libnccl-{}.so", rank.number));
    if (rank.nccl == nullptr) throw Error("{}", ::dlerror());
    if (!direct) name_host(rank.nccl, rank.number);
    Function(driver_, "cuStreamCreate")(&rank.stream, kNonBlockingStream);
    Function(driver_, "cuMemAlloc_v2")(&rank.buffer, size_);
  }
  for (Rank& rank : ranks_) {
    rank.thread = std::jthread([this, &rank] {
      enter_gpu(driver_);
      for (turn_.arrive_and_wait(); work_; turn_.arrive_and_wait()) {
        work_(rank);
        turn_.arrive_and_wait();
      }
    });
  }
  for (int left = direct ? 2 : 1; left > 0; --left) {
    UniqueId id{};
    Function(ranks_[0].nccl, "ncclGetUniqueId")(&id);
    on_every_rank([id](Rank& rank) {
      Function(rank.nccl, "ncclCommInitRank")(&rank.comms.emplace_back(), kRanks, id, rank.number);
    });
  }
}

GpuRanks::~GpuRanks() {
  on_every_rank([this](Rank& rank) {
    for (const auto& [owner, graph] : rank.graphs) Function(driver_, "cuGraphExecDestroy")(graph);
    for (void* comm : rank.comms) Function(rank.nccl, "ncclCommDestroy")(comm);
  });
  work_ = nullptr;
  turn_.arrive_and_wait();
}

void GpuRanks::on_every_rank(std::function<void(Rank&)> work) {
  work_ = std::move(work);
  turn_.arrive_and_wait();
  turn_.arrive_and_wait();
}

Nanos GpuRanks::time_all_reduces(const Pattern& pattern, int count, const void* arm, bool kernel_events) {
  const auto call = [&](Rank& rank, int times) {
    const Function all_reduce(rank.nccl, "ncclAllReduce");
    const Function launch(driver_, "cuLaunchKernel");
    const Function wait(driver_, "cuStreamSynchronize");
    void* comm = kernel_events ? rank.comms.back() : rank.comms.front();
    std::int64_t ns = pattern.kernel.count();
    void* parameter = &ns;
    for (int done = 0; done < times; ++done) {
      if (ns > 0) launch(spin_kernel_, 1U, 1U, 1U, 1U, 1U, 1U, 0U, rank.stream, &parameter, nullptr);
      all_reduce(rank.buffer, rank.buffer, size_ / sizeof(float), kFloat32, kSum, comm, rank.stream);
      if (pattern.wait_for_each) wait(rank.stream);
    }
  };
  const std::pair key(arm, &pattern);
  if (pattern.in_graph && !ranks_.front().graphs.contains(key)) {
    on_every_rank([&](Rank& rank) {
      void* graph = nullptr;
      Function(driver_, "cuStreamBeginCapture_v2")(rank.stream, kThreadLocalCapture);
      call(rank, kInGraph);
      Function(driver_, "cuStreamEndCapture")(rank.stream, &graph);
      Function(driver_, "cuGraphInstantiateWithFlags")(&rank.graphs[key], graph, std::uint64_t{0});
      Function(driver_, "cuGraphDestroy")(graph);
      Function(driver_, "cuGraphUpload")(rank.graphs[key], rank.stream);
      Function(driver_, "cuStreamSynchronize")(rank.stream);
    });
  }
  on_every_rank([&](Rank& rank) {
    const Function replay(driver_, "cuGraphLaunch");
    const auto run = [&] {
      if (!pattern.in_graph) call(rank, count);
      for (int done = 0; pattern.in_graph && done < count; done += kInGraph) {
        replay(rank.graphs[key], rank.stream);
        in_step_.arrive_and_wait();
      }
      Function(driver_, "cuStreamSynchronize")(rank.stream);
    };
    run();
    const auto start = std::chrono::steady_clock::now();
    run();
    rank.time = std::chrono::steady_clock::now() - start;
  });
  return std::ranges::max_element(ranks_, {}, &Rank::time)->time;
}

}  // namespace collsight::benchmark
