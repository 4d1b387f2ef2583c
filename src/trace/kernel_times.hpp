// Times ops by the NCCL kernels that the kernel probe saw, where NCCL's own events gave no times or only
// some.
#pragma once

#include "trace/trace.hpp"

namespace collsight {

/// A kernel does not say whose it is. So a rank's launches of one function are laid beside its kernels of
/// that function, and times are taken only where the two provably keep step.
void take_kernel_times(Trace& trace);

}  // namespace collsight
