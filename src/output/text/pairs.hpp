// The pairwise pass as a heat map for the terminal, and as data for --json and the report.
#pragma once

#include <string>

#include "analysis/diagnose/speed/slow_pairs.hpp"
#include "output/json/json.hpp"

namespace collsight {

/// At most eight rows. With more ranks, a cell shows the worst link of its block.
std::string pairs_text(const check::PairVerdict& pairs);

Json pairs_json(const check::PairVerdict& pairs);

}  // namespace collsight
