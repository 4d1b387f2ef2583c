// The share of a disk that a recording leaves to the job, for its logs and checkpoints.
#pragma once

#include <atomic>
#include <cstdint>
#include <string>
#include <utility>

namespace collsight::record {

/// Whether an error number says that a disk or a quota is full.
bool is_out_of_space(int error);

class DiskShare {
 public:
  explicit DiskShare(std::string folder) : folder_(std::move(folder)) {}

  /// Whether the recording may take `bytes` more. If not, `errno` is ENOSPC.
  bool allows(std::uint64_t bytes);

  /// Comes before the recording frees space to use it again. It may then do so even if the job has used up
  /// its share, but it never leaves less free than is free now.
  void before_freeing();

 private:
  std::string folder_;
  std::atomic<std::uint64_t> free_before_{UINT64_MAX};
};

}  // namespace collsight::record
