// Turns the files of a recording into a trace.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "trace/catalogue.hpp"
#include "trace/trace.hpp"
#include "trace/writer_log.hpp"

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
  LiveRecording(std::filesystem::path folder, Nanos window) : folder_(std::move(folder)), window_(window) {}

  /// Empty until the first segment appears.
  std::optional<Trace> look();

 private:
  std::filesystem::path folder_;
  Nanos window_;
  Catalogue catalogue_;
  std::map<std::uint64_t, WriterLog> logs_;
  std::uint64_t signs_of_life_ = 0;  ///< Changes whenever any writer shows one.
  Nanos changed_at_{};
};

}  // namespace collsight
