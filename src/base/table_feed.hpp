// Where the bytes of a table, or of any other input, come from.
#pragma once

#include "base/table.hpp"

namespace collsight {

/// A feed of text needs room for one whole character.
constexpr std::size_t kLongestCharacter = 4;

/// Adds up to 64 KiB to `held`. False at the end.
bool append_piece(const Feed& bytes, std::string& held);

/// "-" is standard input.
Feed file_feed(const std::filesystem::path& path);

/// The text of `bytes` as UTF-8: UTF-16 that begins with a byte-order mark is converted.
Feed utf8_feed(Feed bytes, const std::string& name);

}  // namespace collsight
