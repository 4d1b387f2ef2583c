// Reads other tools' files, each recognised by its content. docs/import.md lists the formats and the limits.
#pragma once

#include <filesystem>
#include <span>

#include "trace/evidence.hpp"

namespace collsight {

/// `paths` are files, folders, or "-" for standard input. It is an error if they hold nothing known.
/// Otherwise a file of no known format only gets a note.
Evidence import_files(std::span<const std::filesystem::path> paths, const ImportChoices& choices = {});

}  // namespace collsight
