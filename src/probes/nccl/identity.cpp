#include "probes/nccl/identity.hpp"

#include <dlfcn.h>

#include "probes/tuner/entry.hpp"
#include "probes/writer/environment.hpp"
#include "probes/writer/loaded_library.hpp"

namespace collsight::nccl {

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
