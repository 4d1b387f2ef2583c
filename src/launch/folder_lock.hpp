// Keeps two runs out of one folder.
#pragma once

#include <filesystem>
#include <string_view>

#include "base/files.hpp"

namespace collsight::launch {

/// Makes the folder, and holds it while the result is open. `option` is the one that chooses another.
Descriptor lock_folder(const std::filesystem::path& folder, std::string_view option);

}  // namespace collsight::launch
