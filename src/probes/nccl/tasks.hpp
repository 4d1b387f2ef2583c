// Records what the program asks of NCCL: calls, and the collectives, sends and receives that they become.
#pragma once

#include "probes/nccl/handle.hpp"
#include "probes/nccl/interface.hpp"

namespace collsight::nccl {

Handle start_task(Context context, const Event& event) noexcept;

}  // namespace collsight::nccl
