// Launches empty kernels as fast as the driver takes them, and prints the nanoseconds for each, on the wall
// and on all of the process's CPUs. With "bare" it is the least CUPTI client that sees every kernel; with the
// path of the kernel probe it calls `enable_vtimeline`.
#include <dlfcn.h>

#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <stdexcept>
#include <string>

#include "probes/cupti/api.hpp"

namespace {

using namespace collsight::cupti;

constexpr int kWarmUpKernels = 5'000;
constexpr const char* kEmptyKernel =
    ".version 7.0\n.target sm_70\n.address_size 64\n.visible .entry empty() { ret; }\n";

template <class... Arguments>
void call(void* function, Arguments... arguments) {
  if (function == nullptr) throw std::runtime_error("no CUDA driver, or no such library");
  const int result = reinterpret_cast<int (*)(Arguments...)>(function)(arguments...);
  if (result != 0) throw std::runtime_error("a call failed with " + std::to_string(result));
}

void* find(const char* name, const char* library = "libcuda.so.1") {
  void* handle = ::dlopen(library, RTLD_NOW);
  return handle != nullptr ? ::dlsym(handle, name) : nullptr;
}

Api bare{};
std::atomic<int> bare_kernels{0};

void trace_bare() {
  constexpr std::size_t kBufferBytes = std::size_t{1} << 20U;
  bare = load_api();
  bare.check(bare.register_callbacks(
                 [](std::uint8_t** buffer, std::size_t* bytes, std::size_t* most_records) {
                   *buffer = static_cast<std::uint8_t*>(std::malloc(kBufferBytes));
                   *bytes = kBufferBytes;
                   *most_records = 0;
                 },
                 [](void*, std::uint32_t, std::uint8_t* buffer, std::size_t, std::size_t valid_bytes) {
                   for (ActivityKind* record = nullptr;
                        bare.get_next_record(buffer, valid_bytes, &record) == CuptiResult::success;)
                     ++bare_kernels;
                   std::free(buffer);
                 }),
             "take buffers");
  bare.check(bare.enable(ActivityKind::concurrent_kernel), "trace");
}

void measure(int kernels, const std::string& client) {
  if (client == "bare") trace_bare();
  if (client.ends_with(".so")) call(find("enable_vtimeline", client.c_str()));
  void* context = nullptr;
  void* module = nullptr;
  void* kernel = nullptr;
  call(find("cuInit"), 0);
  call(find("cuDevicePrimaryCtxRetain"), &context, 0);
  call(find("cuCtxSetCurrent"), context);
  call(find("cuModuleLoadData"), &module, kEmptyKernel);
  call(find("cuModuleGetFunction"), &kernel, module, "empty");
  const auto launch = [kernel, one = find("cuLaunchKernel"), wait = find("cuCtxSynchronize")](int count) {
    void* const none = nullptr;
    for (int done = 0; done < count; ++done) call(one, kernel, 1, 1, 1, 1, 1, 1, 0, none, none, none);
    call(wait);
  };

  launch(kWarmUpKernels);
  const std::clock_t cpu_began = std::clock();
  const auto began = std::chrono::steady_clock::now();
  launch(kernels);
  const std::chrono::duration<double, std::nano> wall = std::chrono::steady_clock::now() - began;
  const double cpu_ns = 1e9 * static_cast<double>(std::clock() - cpu_began) / CLOCKS_PER_SEC;
  if (client == "bare") {
    bare.flush_all(Flush::forced);
    if (bare_kernels != kWarmUpKernels + kernels) throw std::runtime_error("the bare client missed kernels");
  }
  std::printf("%.1f %.1f\n", wall.count() / kernels, cpu_ns / kernels);
}

}  // namespace

int main(int count, char** arguments) try {
  if (count < 2) throw std::runtime_error("usage: cupti_launches KERNELS [bare | PROBE.so]");
  measure(std::stoi(arguments[1]), count > 2 ? arguments[2] : "");
} catch (const std::exception& error) {
  std::fprintf(stderr, "cupti_launches: %s\n", error.what());
  return 2;
}
