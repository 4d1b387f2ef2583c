// The files that `tune` makes rules from.
#pragma once

#include <span>
#include <string>

#include "analysis/tune/sweep.hpp"

namespace collsight::cli {

/// Each is a table, measurements, a run folder, or "-" for a table on standard input. It is an error if they
/// hold no candidate to choose.
tune::Sweep read_sweep(std::span<const std::string> paths, tune::Metric metric);

}  // namespace collsight::cli
