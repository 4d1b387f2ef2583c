// Reads the small text files of /proc and /sys. What cannot be read is empty: threads and devices come and
// go.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace collsight::record {

/// Without white space at its end. At most the first MiB.
std::string read_text(const std::string& path);
std::string read_link(const std::string& path);
/// Sorted, without hidden ones.
std::vector<std::string> names_in(const std::string& folder);

/// The pieces of `text` between separators, without empty ones.
std::vector<std::string_view> pieces(std::string_view text, char separator);
/// The rest of the line that starts with `key` and white space.
std::string_view value_of(std::string_view text, std::string_view key);
/// The number that is all of `text`.
std::optional<std::uint64_t> number_in(std::string_view text);

}  // namespace collsight::record
