// The pairwise pass as a heat map for the terminal.
#pragma once

#include <string>

#include "analysis/diagnose/speed/slow_pairs.hpp"

namespace collsight {

/// At most eight rows. With more ranks, a cell shows the worst link of its block.
std::string pairs_text(const check::PairVerdict& pairs);

}  // namespace collsight
