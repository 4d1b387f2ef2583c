// NCCL 2.26 and 2.27 tell a profiler nothing of their launches. 2.28 to 2.30 leave out those of symmetric
// kernels, and all from 2.29 those of broadcasts. They keep the address of CUDA's launch function in a
// variable, so the probe puts its own there.
#pragma once

#include <vector>

#include "probes/format/records.hpp"
#include "probes/nccl/stamps/driver.hpp"

namespace collsight::nccl {

struct RecordedComm;

class UnreportedLaunches {
 public:
  /// Finds those variables in the library that holds `address`, if that is NCCL alone. Whether there are any.
  bool find(const void* address, int version);

  /// From now on the launches pass through the probe.
  void redirect() const noexcept;

 private:
  std::vector<stamps::LaunchKernel**> pointers_;
  stamps::LaunchKernel* stand_in_ = nullptr;
};

/// Before interface 5, NCCL reports ops after their launch. This ties `op` to the calling thread's last
/// launch, and gives it that one's stream.
void tie_to_last_launch(RecordedComm& comm, format::OpRecord& op) noexcept;

}  // namespace collsight::nccl
