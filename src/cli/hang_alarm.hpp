// Tells the user of `record` about a hang while it lasts.
#pragma once

#include <chrono>
#include <filesystem>
#include <string>

#include "cli/command.hpp"
#include "trace/recording.hpp"

namespace collsight::cli {

Option declare_hang_after(Options& options, std::optional<Nanos>& hang_after);

class HangAlarm {
 public:
  HangAlarm(const std::filesystem::path& folder, std::optional<Nanos> hang_after);

  /// What to tell the user now: empty unless a hang has begun or ended since the last call.
  std::string news();

 private:
  LiveRecording recording_;
  std::optional<Nanos> hang_after_;
  std::chrono::steady_clock::time_point next_look_;
  bool hanging_ = false;
};

}  // namespace collsight::cli
