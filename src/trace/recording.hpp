// Turns the files of a recording into a trace.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include "trace/trace.hpp"

namespace collsight {

/// Reads the segments in a folder and its subfolders. Where they hold several runs, `run` chooses one: a job
/// id, or a number that counts back from the newest, which is 1 and the default. It is an error if there is
/// no segment.
Trace read_recording(const std::filesystem::path& folder, const std::string& run = {});

/// Whether the folder or a subfolder holds a segment.
bool holds_recording(const std::filesystem::path& folder);

/// The newest run in a folder that a job is still writing to. Each look reads only what is new.
class LiveRecording {
 public:
  /// Keeps the last `window` of each rank's progress, so that memory stays flat.
  LiveRecording(std::filesystem::path folder, Nanos window);
  LiveRecording(const LiveRecording&) = delete;
  LiveRecording& operator=(const LiveRecording&) = delete;
  ~LiveRecording();

  /// Empty until the first segment appears.
  std::optional<Trace> look();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace collsight
