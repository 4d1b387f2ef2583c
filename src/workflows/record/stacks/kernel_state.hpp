// What the kernel says of a process's threads. Reading it does not disturb them.
#pragma once

#include <sys/types.h>

#include <span>

#include "model/details/stack.hpp"

namespace collsight::record {

std::vector<KernelState> read_kernel_states(pid_t process);

/// Whether each thread sleeps in a call that the kernel takes up again after a stop, or, if `may_run`, is
/// on a CPU. Some calls, such as `epoll_wait` and a socket's with a time-out, fail with EINTR instead.
bool survives_a_stop(std::span<const KernelState> threads, bool may_run);

}  // namespace collsight::record
