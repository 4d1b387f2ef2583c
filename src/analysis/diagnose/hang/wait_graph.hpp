// Follows the ranks that stand still to the one that they all wait for, or round a cycle. It knows only who
// waits for whom and in what, so that recordings, dumps and logs can all feed it.
#pragma once

#include <span>

#include "model/finding.hpp"

namespace collsight {

/// In `RankWait::awaited`, for one or more ranks that cannot be named.
constexpr int kUnknownRank = -1;

/// A finding with a `Hang` for each place where the waits end: a rank that waits for nothing, a communicator
/// in which all have arrived, or a cycle. A rank may have a wait in each of its communicators. The caller
/// adds what its source knows of the awaited rank.
std::vector<Finding> follow_waits(std::span<const RankWait> waits);

}  // namespace collsight
