// A rank's two buffers on the GPU, and each collective on them as NCCL calls.
#pragma once

#include <map>
#include <optional>

#include "worker/backends/nccl/device_buffer.hpp"

namespace collsight::bench {

class NcclCalls {
 public:
  NcclCalls(const Cuda& cuda, const Nccl& nccl, Nccl::Comm comm, Cuda::Stream stream, int rank, int ranks);

  void reserve(Bytes size, Memory memory);
  /// Before the communicator is destroyed.
  void deregister();
  [[nodiscard]] Cuda::Memory place_of(const Region& region) const;

  /// Calls `after_round` after each group of sends and receives.
  void launch(const Call& call, const std::function<void()>& after_round);

 private:
  /// Empty if this NCCL has no function for it.
  std::optional<Nccl::Result> launch_whole(const Call& call, Cuda::Memory from, Cuda::Memory to);
  void launch_round(const MessageRound& round, DataType type);
  int reduction_of(const Call& call);

  const Cuda& cuda_;
  const Nccl& nccl_;
  Nccl::Comm comm_;
  Cuda::Stream stream_;
  int rank_;
  int ranks_;
  std::optional<DeviceBuffer> input_;
  std::optional<DeviceBuffer> output_;
  std::map<DataType, int> premultiplied_sums_;  ///< They end with the communicator.
};

}  // namespace collsight::bench
