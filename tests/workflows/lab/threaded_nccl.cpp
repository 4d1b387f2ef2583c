// The stand-in for NCCL, with what the lab looks for added: a progress thread and socket helpers that have
// NCCL's names and pass bytes over TCP in each all-reduce, the log's line, and a kernel for the stand-in
// CUPTI. STAND_IN_FLAW=unnamed, small or silent leaves out the names, the large calls, or the line and the
// kernels.
#include <dlfcn.h>
#include <pthread.h>

#include <list>
#include <map>
#include <semaphore>

#include "probes/cupti/api.hpp"
#include "probes/socket/loopback.hpp"

#define ncclAllReduce plain_all_reduce
#define ncclCommDestroy plain_destroy
#include "workflows/check/stand_ins/nccl.cpp"  // NOLINT(bugprone-suspicious-include)
#undef ncclAllReduce
#undef ncclCommDestroy

namespace {

bool has_flaw(const char* flaw) { return setting("STAND_IN_FLAW") == flaw; }

class Mover {
 public:
  explicit Mover(const char* name) : thread_([this] { serve(); }) {
    if (setting("NCCL_SET_THREAD_NAME") == "1" && !has_flaw("unnamed"))
      ::pthread_setname_np(thread_.native_handle(), name);
  }
  ~Mover() { pass(0); }

  void pass(ssize_t bytes) {
    bytes_ = bytes;
    asked_.release();
    done_.acquire();
  }

 private:
  void serve() {
    const collsight::test::Link link;
    for (asked_.acquire(); bytes_ > 0; asked_.acquire()) {
      std::string data(bytes_, 'x');
      REQUIRE(::send(link.near, data.data(), data.size(), 0) == bytes_);
      REQUIRE(::recv(link.far, data.data(), data.size(), MSG_WAITALL) == bytes_);
      done_.release();
    }
    done_.release();
  }

  std::counting_semaphore<> asked_{0};
  std::counting_semaphore<> done_{0};
  ssize_t bytes_ = 0;
  std::jthread thread_;
};

/// A loaded copy serves one rank.
std::map<void*, std::list<Mover>> movers;

void* function_of(const char* variable, const char* name) {
  return setting(variable).empty() ? nullptr : ::dlsym(::dlopen(setting(variable).c_str(), RTLD_NOW), name);
}

void start_movers(std::list<Mover>& own) {
  own.emplace_back("NCCL Progress 1");
  for (long helper = std::strtol(setting("NCCL_SOCKET_NTHREADS").c_str(), nullptr, 10); helper > 0; --helper)
    own.emplace_back("NCCL SockS0 0 0");
  if (setting("NCCL_DEBUG") == "INFO" && !has_flaw("silent"))
    std::puts("NCCL INFO NCCL git version main 0a1b2c3\nNCCL INFO 0[0] -> 1[0] [send] via NET/Socket/0");
  if (void* inject = function_of("CUDA_INJECTION64_PATH", "InitializeInjection"))
    reinterpret_cast<int (*)()>(inject)();
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

int ncclAllReduce(const void* from, void* to, std::size_t count, int type, int op, void* comm,
                  Stream stream) {
  using collsight::cupti::ActivityKind;
  std::list<Mover>& own = movers[comm];
  if (own.empty()) start_movers(own);
  for (Mover& mover : own) mover.pass(has_flaw("small") ? 100 : 65536);
  if (void* run = function_of("COLLSIGHT_CUPTI", "stand_in_run"); run != nullptr && !has_flaw("silent"))
    reinterpret_cast<void (*)(ActivityKind, const char*, bool)>(run)(ActivityKind::concurrent_kernel,
                                                                     "ncclDevKernel_AllReduce", true);
  return plain_all_reduce(from, to, count, type, op, comm, stream);
}

int ncclCommDestroy(void* comm) {
  movers.erase(comm);
  return plain_destroy(comm);
}
}
#pragma GCC visibility pop
