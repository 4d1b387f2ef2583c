// What `record` says on stderr.
#pragma once

#include "workflows/record/record.hpp"

namespace collsight {

std::string recorded_text(const std::filesystem::path& folder, const record::RecordedJob& job);
std::string level_request_text(const std::filesystem::path& folder, const std::string& level);

}  // namespace collsight
