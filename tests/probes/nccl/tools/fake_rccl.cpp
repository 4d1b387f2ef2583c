// Stands in for a program with RCCL inside: it has HIP's functions, and loads the profiler as NCCL does. It
// makes two communicators, raises an event that nobody asked for, and prints the mask.
#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>

#include "probes/nccl/any_plugin.hpp"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" [[gnu::visibility("default")]] int hipGetDevice(int* /*device*/) { return 0; }

int main() {
  using namespace collsight::nccl;
  static int mask = 0;
  const char* path = std::getenv("NCCL_PROFILER_PLUGIN");
  const std::optional<AnyPlugin> plugin = AnyPlugin::find(::dlopen(path, RTLD_NOW | RTLD_LOCAL), 6);
  if (!plugin) return 2;
  for (const std::uint64_t id : {1, 2}) {
    const InitArguments told{.version = 6, .mask = &mask, .id = id, .nodes = 1, .ranks = 2};
    void* context = nullptr;
    if (plugin->init(&context, told) != 0) return 2;
    EventV7 event{};
    event.event.type = kCollective;
    std::printf("mask %d, %s\n", mask, plugin->start(context, event, told) == nullptr ? "ignored" : "taken");
    plugin->finalize(context);
  }
}
