// NCCL shows an all-to-all only as the sends and receives that make it up.
#pragma once

#include "trace/trace.hpp"

namespace collsight {

/// Adds a collective for each run of messages that is one send to every rank and one receive from every rank,
/// itself included. The messages stay.
void add_all_to_alls(Member& member, int ranks);

/// The messages that `op` was made of.
std::span<const Op> messages_of(const Op& op, const Member& member, int ranks);

/// For each of the member's messages, whether an all-to-all stands for it.
std::vector<bool> in_all_to_alls(const Member& member, int ranks);

}  // namespace collsight
