// Memory on the GPU, registered with a communicator or not.
#pragma once

#include "worker/backend.hpp"
#include "worker/backends/nccl/nccl_api.hpp"

namespace collsight::bench {

class DeviceBuffer {
 public:
  DeviceBuffer(const Cuda& cuda, const Nccl& nccl, Bytes size, Memory memory);
  DeviceBuffer(const DeviceBuffer&) = delete;
  DeviceBuffer& operator=(const DeviceBuffer&) = delete;
  ~DeviceBuffer();

  /// As its kind of memory asks. All ranks do either together.
  void register_with(Nccl::Comm comm);
  void deregister(Nccl::Comm comm);

  /// Throws unless the buffer holds that much there.
  [[nodiscard]] Cuda::Memory at(Bytes offset, Bytes length) const;

 private:
  const Nccl& nccl_;
  Bytes size_;
  Memory memory_;
  Cuda::Memory start_ = nullptr;
  int (*release_)(Cuda::Memory) = nullptr;
  void* registration_ = nullptr;
};

}  // namespace collsight::bench
