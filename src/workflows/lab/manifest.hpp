// The lines of manifest.txt.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace collsight::lab {

struct Results;

/// The protocol's keys first, with the parts' rows and the checks among them, and then collsight's own.
std::vector<std::pair<std::string, std::string>> manifest_of(const Results& results);

/// Whether it is one that every study may have, and so no name for a check.
bool is_manifest_key(std::string_view key);

}  // namespace collsight::lab
