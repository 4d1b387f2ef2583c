// Loads the kernel probe beside the stand-in for CUPTI, and takes the steps that its arguments name.
#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <map>
#include <string>
#include <thread>
#include <vector>

#include "probes/cupti/nvtx.hpp"
#include "stand_in.hpp"

namespace {

using namespace collsight::cupti;
using namespace std::chrono_literals;

void* load(const std::string& library) {
  void* handle = ::dlopen((std::getenv("BUILD") + library).c_str(), RTLD_NOW);
  if (handle == nullptr) std::abort();
  return handle;
}

template <class Function>
Function* probe(const char* name) {
  return reinterpret_cast<Function*>(::dlsym(load("/lib/libcollsight-cupti.so"), name));
}

template <class Function>
Function* stand_in(const char* name) {
  return reinterpret_cast<Function*>(::dlsym(load("/tests/libcupti_stand_in.so"), name));
}

void other(const std::string& action) {
  reinterpret_cast<void (*)()>(::dlsym(load("/tests/libother_profiler.so"), ("other_" + action).c_str()))();
}

void run(ActivityKind kind, int count, const char* name = "_Z4gemmILi1,2EEvv", bool finishes = true) {
  auto* run_one = stand_in<decltype(stand_in_run)>("stand_in_run");
  for (int done = 0; done < count; ++done) run_one(kind, name, finishes);
}

/// In batches of a tenth of the pool, each drained before the next, so that a busy machine drops none.
void run_paced(int count) {
  constexpr int kBatch = 10'000;
  for (int done = 0; done < count; done += kBatch) {
    run(ActivityKind::concurrent_kernel, kBatch);
    probe<int()>("enable_vtimeline")();
    probe<int()>("disable_vtimeline")();
  }
}

void await_tracing() {
  while (!stand_in<bool(ActivityKind)>("stand_in_traces")(ActivityKind::concurrent_kernel))
    std::this_thread::sleep_for(5ms);
}

/// One copy of NVTX, by module and slot.
std::array<std::array<nvtx::Function, 16>, 6> nvtx_functions;

template <class Value, class... Arguments>
Value nvtx_call(nvtx::Module module, int slot, Arguments... arguments) {
  return reinterpret_cast<Value (*)(Arguments...)>(nvtx_functions.at(static_cast<int>(module)).at(slot))(
      arguments...);
}

void attach_nvtx() {
  static const nvtx::Callbacks kCallbacks{
      sizeof kCallbacks, [](nvtx::Module module, nvtx::Function*** slots, unsigned* last) {
        static std::array<nvtx::Function*, 16> places;
        for (std::size_t at = 0; at < places.size(); ++at)
          places.at(at) = &nvtx_functions.at(static_cast<int>(module)).at(at);
        *slots = places.data();
        *last = places.size() - 1;
        return 1;
      }};
  probe<int(nvtx::TableGetter*)>("InitializeInjectionNvtx2")(
      [](std::uint32_t) -> const void* { return &kCallbacks; });
}

void make_ranges() {
  using namespace nvtx;
  const auto* domain = nvtx_call<const void*>(Module::domains, kCreateA, "NCCL");
  const Attributes registered{
      .message_type = MessageType::registered,
      .message = nvtx_call<const void*>(Module::domains, kRegisterA, domain, "AllReduce")};
  std::printf("%d", nvtx_call<int>(Module::core, kPushA, "outer"));
  std::printf("%d", nvtx_call<int>(Module::core, kPushW, L"inner"));
  std::printf("%d", nvtx_call<int>(Module::domains, kDomainPush, domain, &registered));
  const auto id = nvtx_call<std::uint64_t>(Module::core, kStartA, "across");
  for (int pop = 0; pop < 3; ++pop) std::printf("%d", nvtx_call<int>(Module::core, kPop));
  nvtx_call<int>(Module::domains, kDomainPop, domain);
  std::jthread([id] { nvtx_call<void>(Module::core, kEnd, id); }).join();
}

void make_numbered_ranges(int count) {
  std::vector<std::jthread> threads(2);
  for (std::jthread& thread : threads) {
    thread = std::jthread([count] {
      for (int step = 0; step < count; ++step) {
        nvtx_call<int>(nvtx::Module::core, nvtx::kPushA, ("step " + std::to_string(step)).c_str());
        nvtx_call<int>(nvtx::Module::core, nvtx::kPop);
      }
    });
  }
}

void fork_and_exit() {
  const pid_t child = ::fork();
  if (child == 0) std::exit(0);
  int status = -1;
  if (::waitpid(child, &status, 0) != child || status != 0) std::abort();
}

}  // namespace

int main(int count, char** arguments) {
  const std::map<std::string, std::function<void(int)>> steps{
      {"cupti", [](int) { load("/tests/libcupti_stand_in.so"); }},
      {"inject", [](int) { probe<int()>("InitializeInjection")(); }},
      {"enable", [](int) { std::printf("enable %d\n", probe<int()>("enable_vtimeline")()); }},
      {"disable", [](int) { std::printf("disable %d\n", probe<int()>("disable_vtimeline")()); }},
      {"kernels", [](int number) { run(ActivityKind::concurrent_kernel, number); }},
      {"paced", run_paced},
      {"hung", [](int) { run(ActivityKind::concurrent_kernel, 1, "hung", false); }},
      {"memory",
       [](int) {
         for (const ActivityKind kind : {ActivityKind::copy, ActivityKind::peer_copy, ActivityKind::memset})
           run(kind, 1);
       }},
      {"hoard", [](int number) { stand_in<void(bool)>("stand_in_hoard")(number != 0); }},
      {"serialises",
       [](int) {
         std::printf("%d\n",
                     stand_in<bool(ActivityKind)>("stand_in_traces")(static_cast<ActivityKind>(3)) ? 1 : 0);
       }},
      {"await", [](int) { await_tracing(); }},
      {"other", [](int) { load("/tests/libother_profiler.so"); }},
      {"nvtx", [](int) { attach_nvtx(); }},
      {"ranges", [](int) { make_ranges(); }},
      {"numbered", make_numbered_ranges},
      {"fork", [](int) { fork_and_exit(); }},
      {"ms", [](int number) { std::this_thread::sleep_for(number * 1ms); }},
      {"kill", [](int) { std::raise(SIGKILL); }}};
  std::setvbuf(stdout, nullptr, _IONBF, 0);
  for (int at = 1; at < count; ++at) {
    const std::string step = arguments[at];
    const std::size_t equals = step.find('=');
    if (step.starts_with("other_")) {
      other(step.substr(step.find('_') + 1));
    } else {
      steps.at(step.substr(0, equals))(equals == std::string::npos ? 0 : std::stoi(step.substr(equals + 1)));
    }
  }
}
