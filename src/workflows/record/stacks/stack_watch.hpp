// Keeps the stacks of a job's ranks on this host, from a thread of its own.
#pragma once

#include <sys/types.h>

#include <filesystem>
#include <thread>

namespace collsight::record {

class StackWatch {
 public:
  /// The thread inherits the caller's blocked signals. It writes what it holds when this is destroyed.
  StackWatch(pid_t job, const std::filesystem::path& folder);

 private:
  std::jthread thread_;
};

}  // namespace collsight::record
