// The formats that collsight reads.
#pragma once

#include <span>

#include "import/format/format.hpp"

namespace collsight::imports {

/// In the order in which they are tried on a file or a line, and then joined.
std::span<const Format* const> formats();

}  // namespace collsight::imports
