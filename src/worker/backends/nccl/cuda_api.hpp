// The few functions of the CUDA driver that the worker calls. They are a stable ABI.
#pragma once

#include <array>
#include <cstddef>
#include <string>
#include <string_view>

#include "worker/backends/nccl/shared_library.hpp"

namespace collsight::bench {

/// Making one loads the driver, and does not yet initialise it.
struct Cuda {
  using Result = int;
  using Context = struct CudaContext*;
  using Stream = struct CudaStream*;
  using Event = struct CudaEvent*;
  using Graph = struct CudaGraph*;
  using RunnableGraph = struct CudaRunnableGraph*;
  /// The driver's is a 64-bit integer, which is passed as a pointer is.
  using Memory = std::byte*;

  static constexpr Result kNotReady = 600;
  static constexpr unsigned kNonBlockingStream = 1;
  static constexpr int kCaptureThreadLocal = 1;
  static constexpr int kCapabilityMajor = 75;

  /// Throws the driver's own words unless `result` is success.
  void check(Result result, std::string_view call) const;

  /// "13.0".
  [[nodiscard]] std::string version() const;
  [[nodiscard]] int device_numbered(int ordinal) const;
  [[nodiscard]] std::string name_of(int device) const;
  /// "0000:18:00.0".
  [[nodiscard]] std::string pci_of(int device) const;

  SharedLibrary library{"libcuda.so.1"};
  Result (*init)(unsigned flags) = library.require("cuInit");
  Result (*driver_version)(int* version) = library.require("cuDriverGetVersion");
  Result (*error_string)(Result error, const char** text) = library.require("cuGetErrorString");
  Result (*device_count)(int* count) = library.require("cuDeviceGetCount");
  Result (*device_get)(int* device, int ordinal) = library.require("cuDeviceGet");
  Result (*device_name)(char* name, int length, int device) = library.require("cuDeviceGetName");
  Result (*device_uuid)(std::array<unsigned char, 16>* uuid,
                        int device) = library.require("cuDeviceGetUuid_v2");
  Result (*device_pci)(char* address, int length, int device) = library.require("cuDeviceGetPCIBusId");
  Result (*device_memory)(std::size_t* bytes, int device) = library.require("cuDeviceTotalMem_v2");
  Result (*device_attribute)(int* value, int attribute, int device) = library.require("cuDeviceGetAttribute");
  Result (*retain_context)(Context* context, int device) = library.require("cuDevicePrimaryCtxRetain");
  Result (*set_context)(Context context) = library.require("cuCtxSetCurrent");
  Result (*allocate)(Memory* memory, std::size_t bytes) = library.require("cuMemAlloc_v2");
  Result (*release)(Memory memory) = library.require("cuMemFree_v2");
  Result (*copy_to_device)(Memory to, const void* from, std::size_t bytes,
                           Stream stream) = library.require("cuMemcpyHtoDAsync_v2");
  Result (*copy_to_host)(void* to, Memory from, std::size_t bytes,
                         Stream stream) = library.require("cuMemcpyDtoHAsync_v2");
  Result (*copy_on_device)(Memory to, Memory from, std::size_t bytes,
                           Stream stream) = library.require("cuMemcpyDtoDAsync_v2");
  Result (*create_stream)(Stream* stream, unsigned flags) = library.require("cuStreamCreate");
  Result (*destroy_stream)(Stream stream) = library.require("cuStreamDestroy_v2");
  Result (*query_stream)(Stream stream) = library.require("cuStreamQuery");
  Result (*create_event)(Event* event, unsigned flags) = library.require("cuEventCreate");
  Result (*destroy_event)(Event event) = library.require("cuEventDestroy_v2");
  Result (*record_event)(Event event, Stream stream) = library.require("cuEventRecord");
  Result (*elapsed_ms)(float* ms, Event start, Event end) = library.require("cuEventElapsedTime");
  Result (*begin_capture)(Stream stream, int mode) = library.require("cuStreamBeginCapture_v2");
  Result (*end_capture)(Stream stream, Graph* graph) = library.require("cuStreamEndCapture");
  Result (*instantiate_graph)(RunnableGraph* runnable, Graph graph,
                              unsigned long long flags) = library.require("cuGraphInstantiateWithFlags");
  Result (*launch_graph)(RunnableGraph runnable, Stream stream) = library.require("cuGraphLaunch");
  Result (*destroy_runnable_graph)(RunnableGraph runnable) = library.require("cuGraphExecDestroy");
  Result (*destroy_graph)(Graph graph) = library.require("cuGraphDestroy");
};

}  // namespace collsight::bench
