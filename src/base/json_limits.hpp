// The limits on JSON that is read whole into a tree, as collsight's own files are.
#pragma once

#include <string_view>

namespace collsight {

/// Throws, without a place, if `text` nests so deep that copying its tree could overflow the stack, or has
/// an object so wide that looking its keys up one by one would take long. It does not check the syntax.
void require_modest_json(std::string_view text);

}  // namespace collsight
