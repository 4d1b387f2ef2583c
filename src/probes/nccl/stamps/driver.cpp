#include "probes/nccl/stamps/driver.hpp"

#include <dlfcn.h>

#include <optional>

namespace collsight::stamps {
namespace {

std::optional<Driver> find_driver() {
  void* library = ::dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  if (library == nullptr) return std::nullopt;
  const auto find = [library]<class Function>(Function*& function, const char* name) {
    function = reinterpret_cast<Function*>(::dlsym(library, name));
    return function != nullptr;
  };
  Driver found{};
  const bool whole =
      find(found.context_id, "cuCtxGetId") && find(found.context_device, "cuCtxGetDevice") &&
      find(found.device_attribute, "cuDeviceGetAttribute") &&
      find(found.exchange_capture_mode, "cuThreadExchangeStreamCaptureMode") &&
      find(found.load_module, "cuModuleLoadData") && find(found.module_function, "cuModuleGetFunction") &&
      find(found.function_name, "cuFuncGetName") && find(found.register_memory, "cuMemHostRegister_v2") &&
      find(found.device_address, "cuMemHostGetDevicePointer_v2") && find(found.launch, "cuLaunchKernelEx") &&
      find(found.capture_info, "cuStreamGetCaptureInfo_v3") && find(found.node_type, "cuGraphNodeGetType") &&
      find(found.set_dependencies, "cuStreamUpdateCaptureDependencies_v2");
  return whole ? std::optional(found) : std::nullopt;
}

}  // namespace

const Driver* driver() {
  static const std::optional<Driver> found = find_driver();
  return found ? &*found : nullptr;
}

}  // namespace collsight::stamps
