// The few functions of the CUDA driver that the worker calls. They are a stable ABI.
#pragma once

#include <array>
#include <cstddef>
#include <string>
#include <string_view>

#include "worker/backends/nccl/shared_library.hpp"

namespace collsight::bench {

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

  /// Loads the driver, and does not yet initialise it.
  Cuda();

  /// Throws the driver's own words unless `result` is success.
  void check(Result result, std::string_view call) const;

  /// "13.0".
  [[nodiscard]] std::string version() const;
  [[nodiscard]] int device_numbered(int ordinal) const;
  [[nodiscard]] std::string name_of(int device) const;
  /// "0000:18:00.0".
  [[nodiscard]] std::string pci_of(int device) const;

  SharedLibrary library;
  Result (*init)(unsigned flags) = nullptr;
  Result (*driver_version)(int* version) = nullptr;
  Result (*error_string)(Result error, const char** text) = nullptr;
  Result (*device_count)(int* count) = nullptr;
  Result (*device_get)(int* device, int ordinal) = nullptr;
  Result (*device_name)(char* name, int length, int device) = nullptr;
  Result (*device_uuid)(std::array<unsigned char, 16>* uuid, int device) = nullptr;
  Result (*device_pci)(char* address, int length, int device) = nullptr;
  Result (*device_memory)(std::size_t* bytes, int device) = nullptr;
  Result (*device_attribute)(int* value, int attribute, int device) = nullptr;
  Result (*retain_context)(Context* context, int device) = nullptr;
  Result (*set_context)(Context context) = nullptr;
  Result (*allocate)(Memory* memory, std::size_t bytes) = nullptr;
  Result (*release)(Memory memory) = nullptr;
  Result (*copy_to_device)(Memory to, const void* from, std::size_t bytes, Stream stream) = nullptr;
  Result (*copy_to_host)(void* to, Memory from, std::size_t bytes, Stream stream) = nullptr;
  Result (*copy_on_device)(Memory to, Memory from, std::size_t bytes, Stream stream) = nullptr;
  Result (*create_stream)(Stream* stream, unsigned flags) = nullptr;
  Result (*destroy_stream)(Stream stream) = nullptr;
  Result (*query_stream)(Stream stream) = nullptr;
  Result (*create_event)(Event* event, unsigned flags) = nullptr;
  Result (*destroy_event)(Event event) = nullptr;
  Result (*record_event)(Event event, Stream stream) = nullptr;
  Result (*elapsed_ms)(float* ms, Event start, Event end) = nullptr;
  Result (*begin_capture)(Stream stream, int mode) = nullptr;
  Result (*end_capture)(Stream stream, Graph* graph) = nullptr;
  Result (*instantiate_graph)(RunnableGraph* runnable, Graph graph, unsigned long long flags) = nullptr;
  Result (*launch_graph)(RunnableGraph runnable, Stream stream) = nullptr;
  Result (*destroy_runnable_graph)(RunnableGraph runnable) = nullptr;
  Result (*destroy_graph)(Graph graph) = nullptr;
};

}  // namespace collsight::bench
