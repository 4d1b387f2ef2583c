// CUPTI's activity records, as far as the probe reads them. Their types are renamed in most releases, but
// they only grow at the end: these beginnings hold from CUDA 11.0 to 13.
#pragma once

#include <array>
#include <cstdint>

namespace collsight::cupti {

enum class ActivityKind : std::uint32_t { copy = 1, memset = 2, concurrent_kernel = 10, peer_copy = 22 };

struct KernelRecord {
  ActivityKind kind;
  std::array<std::uint32_t, 3> configuration;
  std::uint64_t start;
  std::uint64_t end;
  std::uint64_t completed;
  std::uint32_t device;
  std::uint32_t context;
  std::uint32_t stream;
  std::array<std::uint32_t, 13> shape;
  const char* name;
  const void* reserved;
  std::uint64_t queued;  ///< 0 unless latency timestamps are on.
};

/// A copy, a copy between GPUs, or a memset.
struct MemoryRecord {
  ActivityKind kind;
  std::uint32_t details;
  std::uint64_t bytes;
  std::uint64_t start;
  std::uint64_t end;
  std::uint32_t device;
  std::uint32_t context;
  std::uint32_t stream;
};

}  // namespace collsight::cupti
