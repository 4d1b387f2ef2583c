// The one reader of collsight's own JSON files. Other tools' JSON can be gigabytes long, and is streamed by
// the importers.
#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

namespace collsight {

using Json = nlohmann::ordered_json;

/// Throws, without a place, if `text` is no JSON, or is deeper or wider than any of collsight's files.
Json parse_json(std::string_view text);

/// One line, with its end. Bytes that are not UTF-8 become U+FFFD.
std::string json_line(const Json& value);

}  // namespace collsight
