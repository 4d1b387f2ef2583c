#pragma once

#include <string_view>

namespace collsight {

/// The limits of `parse_json`, without its check of the syntax.
void require_modest_json(std::string_view text);

}  // namespace collsight
