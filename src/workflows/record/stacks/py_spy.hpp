// Takes a process's stacks with py-spy.
#pragma once

#include <sys/types.h>

#include "trace/stacks_file.hpp"

namespace collsight::record {

enum class SpyDepth : std::uint8_t {
  python,  ///< The process runs on.
  native,  ///< The process is stopped meanwhile. The kernel lets it go if py-spy dies.
};

struct SpyDump {
  std::vector<ThreadStack> stacks;
  std::optional<StackObstacle> obstacle;
  Nanos cpu_time{};
};

class PySpy {
 public:
  PySpy();

  /// Takes a few seconds at most.
  SpyDump dump(pid_t process, SpyDepth depth);

 private:
  bool calls_collector(const StackFrame& frame);

  std::optional<std::filesystem::path> program_;
  std::map<std::pair<std::string, int>, bool> lines_read_;
};

/// Whether the process is a Python, or has loaded one.
bool runs_python(pid_t process);

}  // namespace collsight::record
