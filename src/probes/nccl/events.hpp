// The hot path: turns NCCL's callbacks into records. One core for every version of the interface.
#pragma once

#include <cstdint>

#include "probes/nccl/handle.hpp"
#include "probes/nccl/interface.hpp"

namespace collsight::nccl {

/// An empty handle tells NCCL to send no states and no stop.
Handle start_event(Context context, const Event& event) noexcept;
/// The part of `start_event` for calls, collectives, sends and receives.
Handle start_task(Context context, const Event& event) noexcept;
/// `value` is a step's bytes or a channel's GPU time, or 0.
void enter_state(Handle handle, int state, std::uint64_t value) noexcept;
void stop_event(Handle handle) noexcept;

}  // namespace collsight::nccl
