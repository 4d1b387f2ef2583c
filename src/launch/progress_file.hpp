// The channel from a rank to its supervisor: a file to which it adds a line several times a second.
#pragma once

#include <filesystem>

#include "model/supervision.hpp"

namespace collsight::launch {

std::filesystem::path progress_file(const std::filesystem::path& folder, int rank);

/// The `progress` and `exit` of the file's last whole line, if it has one.
RankStatus read_progress(const std::filesystem::path& file);

/// Adds a line, with the time now. False if it cannot.
bool append_progress(const std::filesystem::path& file, const Progress& progress,
                     std::optional<Exit> exit = std::nullopt);

}  // namespace collsight::launch
