// Runs a command as if the user had: it keeps the terminal, the streams and the process group, and gets the
// signals that are sent to this process.
#pragma once

#include <sys/types.h>

#include <csignal>
#include <functional>
#include <string>
#include <vector>

namespace collsight::cli {

struct JobEnding {
  int status = 0;
  int signal = 0;  ///< 0 if it exited.
};

class ForegroundJob {
 public:
  /// A command that cannot be started says so, and ends with the shell's 126 or 127. If this process is
  /// killed, so is the command.
  explicit ForegroundJob(const std::vector<std::string>& command);

  [[nodiscard]] pid_t pid() const { return pid_; }
  [[nodiscard]] bool started() const { return started_; }

  /// Calls `meanwhile` often at first, and then once a second. An error in it does not end the wait.
  JobEnding wait(const std::function<void()>& meanwhile);

 private:
  sigset_t awaited_{};
  pid_t pid_ = 0;
  bool started_ = false;
};

/// Dies of the job's signal, or gives its exit status.
int pass_on(JobEnding ending);

}  // namespace collsight::cli
