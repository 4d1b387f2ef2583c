// The ranges of sizes that measured sizes stand for.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "model/rules/rule.hpp"

namespace collsight::tune {

/// One for each of the rising `sizes`, which meet at their midpoints. They run from 0 to the largest size.
std::vector<rules::Range> ranges_around(std::span<const Bytes> sizes);

/// The first of `given` that holds `size`, or else that size alone.
rules::Range range_for(std::span<const rules::Range> given, Bytes size);

/// Those of optimize_config.py's --no-auto-ranges.
constexpr std::string_view kFixedRanges = "0-1K,1025-64K,65537-1M,1048577-16M,16777217-4294967295";

/// Reads "0-1024,1025-64K".
std::vector<rules::Range> parse_ranges(std::string_view text);

/// Whether `later`, which begins no sooner, leaves no gap after `earlier`.
inline bool touches(const rules::Range& earlier, const rules::Range& later) {
  return later.least <= earlier.most || later.least - earlier.most == 1;
}

}  // namespace collsight::tune
