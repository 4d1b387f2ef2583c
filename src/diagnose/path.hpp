// The stages that a collective passes inside NCCL, and the records that time each.
#pragma once

#include "diagnose/explanation.hpp"
#include "diagnose/matches.hpp"

namespace collsight {

/// Fills in the stages and peers for the member at `place`.
void add_path(const Trace& trace, const Match& match, std::size_t place, Explanation& explanation);

}  // namespace collsight
