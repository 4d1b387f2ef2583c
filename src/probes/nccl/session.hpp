// The life of a recording: it begins with a process's first communicator and ends with its last. Each
// beginning reads the environment anew.
#pragma once

#include <cstdint>

#include "probes/nccl/handle.hpp"
#include "probes/nccl/interface.hpp"

namespace collsight::nccl {

Context begin_communicator(const InitArguments& told);

/// Before version 4, what a communicator is comes with its collectives. Only the first call does anything.
void introduce_late(Context context, std::uint64_t id, const char* name, int rank);

void end_communicator(Context context);

}  // namespace collsight::nccl
