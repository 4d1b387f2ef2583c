// A writer's locks show that it is alive. A forked child, such as a data loader, may outlive a killed rank,
// so it must not keep them.
#pragma once

#include <atomic>
#include <cstdint>

#include "probes/writer/system_files.hpp"

namespace collsight::record {

/// While it exists, a forked child closes its copy of the file.
class ClosedOnFork {
 public:
  explicit ClosedOnFork(const OpenFile& file);
  ClosedOnFork(const ClosedOnFork&) = delete;
  ClosedOnFork& operator=(const ClosedOnFork&) = delete;
  ~ClosedOnFork();

  /// For the child's handler.
  static void close_all() noexcept;

 private:
  std::atomic<std::uint64_t>* place_ = nullptr;
};

}  // namespace collsight::record
