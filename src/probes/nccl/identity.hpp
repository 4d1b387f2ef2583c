// Asks the job's libraries which NCCL, which GPU and which tuner rules it uses.
#pragma once

#include <string>

#include "probes/format/fields.hpp"

namespace collsight::nccl {

/// Such as "2.28.9", for the NCCL that holds `address`. Empty if it does not say.
std::string nccl_version(const void* address);

/// True if `mask` is RCCL's, which loads plugins as NCCL does but has events and clocks of its own. It then
/// asks for no events, and says so once: on stderr, and in the recording's folder.
bool stands_down(int* mask);

/// `device`, `gpu` and `pci` of the calling thread's GPU, as far as they are known.
format::Fields current_gpu();

/// So that `why` can tell when ranks have different rules. Empty unless NCCL_TUNER_PLUGIN names collsight's
/// tuner, and it loads.
std::string tuner_digest();

}  // namespace collsight::nccl
