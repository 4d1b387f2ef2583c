// Looks after the ranks that this process started: passes on what they print, and tells when one has failed
// or all stand still. Unlike `check`'s watch, it sees no other host's, and leaves those to the launcher.
#pragma once

#include <map>

#include "launch/job.hpp"
#include "worker/progress.hpp"
#include "workflows/bench/measure.hpp"

namespace collsight::measure {

class Supervisor {
 public:
  /// `folder` has the ranks' logs and progress.
  Supervisor(const Request& request, launch::Job& job, std::filesystem::path folder,
             const Listener& listener);

  /// Whether the ranks are still at work, with nothing wrong.
  bool look();

  /// Once `look` is false; empty if all finished.
  [[nodiscard]] const std::string& failure() const { return failure_; }
  /// The last lines that they printed, if the listener did not take them.
  [[nodiscard]] std::string last_lines() const;

 private:
  void read_progress();
  void pass_on_logs();
  [[nodiscard]] std::string who_failed();
  [[nodiscard]] std::string who_hangs(Nanos still) const;

  const Request& request_;
  launch::Job& job_;
  std::filesystem::path folder_;
  const Listener& listener_;
  std::size_t planned_;
  std::map<int, Progress> ranks_;
  std::map<std::filesystem::path, Bytes> logs_read_;
  std::vector<std::string> last_lines_;
  std::chrono::steady_clock::time_point read_;
  std::chrono::steady_clock::time_point moved_ = std::chrono::steady_clock::now();
  std::string failure_;
};

}  // namespace collsight::measure
