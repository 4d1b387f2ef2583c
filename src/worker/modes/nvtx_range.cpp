#include "worker/modes/nvtx_range.hpp"

#include <dlfcn.h>

#include <array>
#include <cstdlib>

#include "probes/cupti/nvtx.hpp"

namespace collsight::lab {
namespace {

namespace nvtx = cupti::nvtx;

constexpr std::size_t kCoreSlots = 16;

/// As each copy of NVTX does, this lends the tool a table to put its functions in.
std::array<nvtx::Function, kCoreSlots> core_functions;

int lend_slots(nvtx::Module module, nvtx::Function*** slots, unsigned* last) {
  static std::array<nvtx::Function*, kCoreSlots> places;
  if (module != nvtx::Module::core) return 0;
  for (std::size_t at = 0; at < places.size(); ++at) places.at(at) = &core_functions.at(at);
  *slots = places.data();
  *last = kCoreSlots - 1;
  return 1;
}

bool attach_tool() {
  static constexpr nvtx::Callbacks kCallbacks{sizeof(nvtx::Callbacks), lend_slots};
  const char* path = std::getenv("NVTX_INJECTION64_PATH");
  void* tool = path == nullptr ? nullptr : ::dlopen(path, RTLD_LAZY);
  void* start = tool == nullptr ? nullptr : ::dlsym(tool, "InitializeInjectionNvtx2");
  if (start == nullptr) return false;
  const int attached =
      reinterpret_cast<int (*)(nvtx::TableGetter*)>(start)([](std::uint32_t table) -> const void* {
        return table == nvtx::kCallbacksTable ? &kCallbacks : nullptr;
      });
  return attached != 0 && core_functions[nvtx::kPushA] != nullptr && core_functions[nvtx::kPop] != nullptr;
}

}  // namespace

bool NvtxRange::prepare() {
  static const bool kAttached = attach_tool();
  return kAttached;
}

NvtxRange::NvtxRange(const std::string& name) : pushed_(!name.empty() && prepare()) {
  if (pushed_) reinterpret_cast<int (*)(const char*)>(core_functions[nvtx::kPushA])(name.c_str());
}

NvtxRange::~NvtxRange() {
  if (pushed_) reinterpret_cast<int (*)()>(core_functions[nvtx::kPop])();
}

}  // namespace collsight::lab
