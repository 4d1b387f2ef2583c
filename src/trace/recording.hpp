// Turns the files of a recording into a trace.
#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "trace/trace.hpp"

namespace collsight {

/// Reads the segments in a folder and its subfolders. Where they hold several runs, `run` chooses one by its
/// number or job id, and the default is the newest. It is an error if there is no segment.
Trace read_recording(const std::filesystem::path& folder, const std::string& run = {});

/// Whether the folder or a subfolder holds a segment.
bool holds_recording(const std::filesystem::path& folder);

}  // namespace collsight
