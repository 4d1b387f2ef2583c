// The functions of CUDA's driver that stamps need, found in the library that the job has loaded.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace collsight::stamps {

struct LaunchAttribute {
  std::uint32_t id;
  alignas(8) std::array<int, 16> value;
};
static_assert(sizeof(LaunchAttribute) == 72);

struct LaunchConfig {
  std::array<unsigned, 3> grid;
  std::array<unsigned, 3> block;
  unsigned shared_bytes;
  void* stream;
  const LaunchAttribute* attributes;
  unsigned attribute_count;
};

/// How a node of a graph depends on an earlier one. All zeros waits for its end.
struct Edge {
  std::uint8_t from_port;
  std::uint8_t to_port;
  std::uint8_t type;
  std::array<std::uint8_t, 5> reserved;
};

using LaunchKernel = int(const LaunchConfig* config, void* function, void** parameters, void** extra);

/// Each function gives 0 for success.
struct Driver {
  int (*context_id)(void* context, std::uint64_t* id);
  int (*context_device)(int* device);
  int (*device_attribute)(int* value, int attribute, int device);
  int (*exchange_capture_mode)(int* mode);
  int (*load_module)(void** module, const void* image);
  int (*module_function)(void** function, void* module, const char* name);
  int (*function_name)(const char** name, void* function);
  int (*register_memory)(void* memory, std::size_t bytes, unsigned flags);
  int (*device_address)(std::uint64_t* address, void* memory, unsigned flags);
  LaunchKernel* launch;
  int (*capture_info)(void* stream, int* status, std::uint64_t* id, void** graph, void* const** nodes,
                      const Edge** edges, std::size_t* count);
  int (*node_type)(void* node, int* type);
  int (*set_dependencies)(void* stream, void** nodes, const Edge* edges, std::size_t count, unsigned flags);
};

/// Null if the job has no driver, or one from before CUDA 12.3.
const Driver* driver();

}  // namespace collsight::stamps
