// Runs a command as if the user had: it keeps the terminal, the streams and the process group, and gets the
// signals that are sent to this process.
#pragma once

#include <sys/types.h>

#include <functional>
#include <string>
#include <vector>

#include "model/supervision.hpp"

namespace collsight::record {

struct ForegroundEnd {
  Exit exit;
  bool started = false;  ///< A command that cannot be started says so, and ends with the shell's 126 or 127.
};

/// Calls `meanwhile` with the command's process often at first, and then once a second. An error in it does
/// not end the wait. If this process is killed, so is the command.
ForegroundEnd run_in_foreground(const std::vector<std::string>& command,
                                const std::function<void(pid_t)>& meanwhile);

/// Dies of the job's signal, or gives its exit status.
int pass_on(Exit ending);

}  // namespace collsight::record
