// Reads other tools' files, each recognised by its content. docs/import.md lists the formats and the limits.
#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>

#include "trace/evidence.hpp"

namespace collsight {

/// What the user says where the files do not.
struct ImportChoices {
  std::optional<Collective> collective;
  std::optional<int> ranks;
  /// One of several runs, counting back from the last, which is 1. Empty for all the runs of a benchmark, and
  /// the last of a trace.
  std::string run;
  /// The paths hold a recording, which is read apart, and need hold nothing else.
  bool beside_recording = false;
};

/// `paths` are files, folders, or "-" for standard input. It is an error if they hold nothing known.
/// Otherwise a file of no known format only gets a note.
Evidence import_files(std::span<const std::filesystem::path> paths, const ImportChoices& choices = {});

}  // namespace collsight
