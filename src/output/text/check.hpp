// A run of `check` for the terminal.
#pragma once

#include <string>

#include "workflows/check/check.hpp"

namespace collsight {

/// "4 NCCL 2.28.9 ranks, one on each NVIDIA H100".
std::string placement_text(const launch::Placement& placement);

/// The verdict, then what ran, its speed and where the report is.
std::string check_text(const check::CheckResult& result);

}  // namespace collsight
