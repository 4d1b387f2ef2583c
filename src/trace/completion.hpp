// NCCL stamps a channel's end when its first thread is done. In a ring that is the end. In a tree, NVLS or
// CollNet that thread only sends upwards, so the stamp can come long before the result does, even before
// other ranks arrive.
#pragma once

#include "trace/trace.hpp"

namespace collsight {

constexpr bool stamps_early(Algorithm algorithm) {
  return algorithm != Algorithm::ring && algorithm != Algorithm::pat && algorithm != Algorithm::unknown;
}

/// Puts transfers in the order of their ops. An op ends when the last of them does, and its kernel no sooner
/// than its last receive.
void join_transfers(Member& member);

/// Takes the true ends from the kernel probe, where it ran.
void take_kernel_ends(Trace& trace);

/// Raises the ends that are still early to the latest on any rank, and unsets them where a rank has not got
/// that far. The hosts' clocks must be aligned.
void bound_early_ends(Trace& trace);

}  // namespace collsight
