// Follows the ranks that stand still to the one that they all wait for, or round a cycle.
#pragma once

#include <string>
#include <vector>

#include "analysis/diagnose/hang/stalls.hpp"
#include "model/finding.hpp"

namespace collsight {

/// Ranks that are killed together show their last signs of life, which come every 100 ms, within this.
constexpr Nanos kKilledTogether = std::chrono::milliseconds{200};

using Stalls = std::vector<const Stall*>;

/// `stalls` has at least one, here and below.
const Stall& longest_of(const Stalls& stalls);
std::vector<Finding> follow_waits(const Trace& trace, const Stalls& stalls);

/// "all_reduce #12 of 4 MiB on communicator 0x…".
std::string show_place(const Stall& stall);

}  // namespace collsight
