#include "probes/nccl/identity.hpp"

#include <dlfcn.h>
#include <link.h>

#include <atomic>

#include "probes/tuner/entry.hpp"
#include "probes/writer/environment.hpp"
#include "probes/writer/loaded_library.hpp"
#include "probes/writer/warning.hpp"
#include "probes/writer/writer.hpp"

namespace collsight::nccl {
namespace {

/// By its name, or else because it links HIP, as a program or a framework with RCCL inside does.
bool is_rccl(const void* address) {
  Dl_info place{};
  link_map* object = nullptr;
  if (::dladdr1(address, &place, reinterpret_cast<void**>(&object), RTLD_DL_LINKMAP) == 0) return false;
  const std::string_view path = object->l_name;
  return path.substr(path.rfind('/') + 1).starts_with("librccl") ||
         record::LoadedLibrary(path.empty() ? nullptr : object->l_name).has("hipGetDevice");
}

}  // namespace

bool stands_down(int* mask) {
  if (!is_rccl(mask)) return false;
  std::atomic_ref(*mask).store(0, std::memory_order_relaxed);
  static constinit std::atomic<bool> said{false};
  if (said.exchange(true)) return true;
  record::warn_once("rccl", "this job uses RCCL, whose events collsight cannot read; it runs unrecorded");
  if (record::open(format::kRcclProbe)) record::close();
  return true;
}

std::string nccl_version(const void* address) {
  Dl_info place{};
  if (::dladdr(address, &place) == 0) return {};
  int code = 0;
  if (!record::LoadedLibrary(place.dli_fname).call("ncclGetVersion", &code) &&
      !record::LoadedLibrary(nullptr).call("ncclGetVersion", &code)) {
    return {};
  }
  return std::to_string(code / 10000) + '.' + std::to_string(code / 100 % 100) + '.' +
         std::to_string(code % 100);
}

format::Fields current_gpu() {
  const record::LoadedLibrary driver("libcuda.so.1");
  int device = 0;
  if (!driver.call("cuCtxGetDevice", &device)) return {};
  format::Fields gpu = record::gpu_fields(driver, device, "cuDeviceGetUuid_v2");
  gpu["device"] = std::to_string(device);
  return gpu;
}

std::string tuner_digest() {
  std::string name = record::variable("NCCL_TUNER_PLUGIN");
  if (name == "collsight") name = tuner::kPluginFile;
  if (!name.ends_with(tuner::kPluginFile)) return {};
  // NCCL loads its tuner just after its profiler. Waiting for that would leave a rank that ends early
  // without the fact, and so looking different from the others.
  void* library = ::dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) return {};
  std::array<char, 17> text{};
  if (const void* entry = ::dlsym(library, tuner::kEntryName))
    static_cast<const tuner::TunerExports*>(entry)->digest(&text);
  ::dlclose(library);
  return text.data();
}

}  // namespace collsight::nccl
