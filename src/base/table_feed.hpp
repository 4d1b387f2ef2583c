// Where a table's bytes come from.
#pragma once

#include "base/table.hpp"

namespace collsight {

Feed file_feed(const std::filesystem::path& path);

/// The text of `bytes` as UTF-8: UTF-16 that begins with a byte-order mark is converted.
Feed utf8_feed(Feed bytes, const std::string& name);

}  // namespace collsight
