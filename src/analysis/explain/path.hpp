// The stages that a collective passes inside NCCL, and the records that time each.
#pragma once

#include "analysis/explain/explanation.hpp"
#include "analysis/matching/matches.hpp"

namespace collsight {

/// Fills in the stages and peers for the member at `place`.
void add_path(const Trace& trace, const Match& match, std::size_t place, Explanation& explanation);

/// Other tools' files time a kernel at most, and no level of recording would add to them.
void keep_only_kernel_time(Explanation& explanation);

}  // namespace collsight
