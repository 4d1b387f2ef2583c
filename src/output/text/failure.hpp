// Why the ranks of a command other than `check` stopped, for its error message.
#pragma once

#include <string>

#include "model/supervision.hpp"

namespace collsight {

/// Names the rank that died or hung, as `check` would, with what to do next.
std::string failure_text(const Supervision& seen);

}  // namespace collsight
