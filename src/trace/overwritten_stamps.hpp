// NCCL's proxy finds a kernel's stamps in a ring of 64 slots. With no network the GPU does not wait for
// it, so a proxy that falls that far behind reports a later collective's stamps.
#pragma once

#include <span>
#include <vector>

#include "trace/writer_log.hpp"

namespace collsight {

/// The ids of the collectives whose stamps may have been overwritten before the proxy read them, sorted.
/// `collectives` are one communicator's.
std::vector<std::uint32_t> overwritten_ops(std::vector<const LoggedOp*> collectives);

}  // namespace collsight
