#include "worker/backends/nccl/cuda_api.hpp"

#include "base/text.hpp"

namespace collsight::bench {

Cuda::Cuda() : library("libcuda.so.1") {
  library.bind("cuInit", init);
  library.bind("cuDriverGetVersion", driver_version);
  library.bind("cuGetErrorString", error_string);
  library.bind("cuDeviceGetCount", device_count);
  library.bind("cuDeviceGet", device_get);
  library.bind("cuDeviceGetName", device_name);
  library.bind("cuDeviceGetUuid_v2", device_uuid);
  library.bind("cuDeviceGetPCIBusId", device_pci);
  library.bind("cuDeviceTotalMem_v2", device_memory);
  library.bind("cuDeviceGetAttribute", device_attribute);
  library.bind("cuDevicePrimaryCtxRetain", retain_context);
  library.bind("cuCtxSetCurrent", set_context);
  library.bind("cuMemAlloc_v2", allocate);
  library.bind("cuMemFree_v2", release);
  library.bind("cuMemcpyHtoDAsync_v2", copy_to_device);
  library.bind("cuMemcpyDtoHAsync_v2", copy_to_host);
  library.bind("cuMemcpyDtoDAsync_v2", copy_on_device);
  library.bind("cuStreamCreate", create_stream);
  library.bind("cuStreamDestroy_v2", destroy_stream);
  library.bind("cuStreamQuery", query_stream);
  library.bind("cuEventCreate", create_event);
  library.bind("cuEventDestroy_v2", destroy_event);
  library.bind("cuEventRecord", record_event);
  library.bind("cuEventElapsedTime", elapsed_ms);
  library.bind("cuStreamBeginCapture_v2", begin_capture);
  library.bind("cuStreamEndCapture", end_capture);
  library.bind("cuGraphInstantiateWithFlags", instantiate_graph);
  library.bind("cuGraphLaunch", launch_graph);
  library.bind("cuGraphExecDestroy", destroy_runnable_graph);
  library.bind("cuGraphDestroy", destroy_graph);
}

void Cuda::check(Result result, std::string_view call) const {
  if (result == 0) return;
  const char* text = nullptr;
  error_string(result, &text);
  throw Error("{}: {} (CUDA error {})", call, text == nullptr ? "failed" : text, result);
}

std::string Cuda::version() const {
  int number = 0;
  check(driver_version(&number), "cuDriverGetVersion");
  return fmt::format("{}.{}", number / 1000, number % 1000 / 10);
}

int Cuda::device_numbered(int ordinal) const {
  int device = 0;
  check(device_get(&device, ordinal), fmt::format("cuDeviceGet of GPU {}", ordinal));
  return device;
}

std::string Cuda::name_of(int device) const {
  std::array<char, 256> name{};
  check(device_name(name.data(), name.size() - 1, device), "cuDeviceGetName");
  return name.data();
}

std::string Cuda::pci_of(int device) const {
  std::array<char, 32> address{};
  check(device_pci(address.data(), address.size() - 1, device), "cuDeviceGetPCIBusId");
  return lowered(address.data());
}

}  // namespace collsight::bench
