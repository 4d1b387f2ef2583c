// Asks the libraries that the job has already loaded which NCCL and which GPU it uses.
#pragma once

#include <string>

#include "probes/format/fields.hpp"

namespace collsight::nccl {

/// Such as "2.28.9", for the NCCL that holds `address`. Empty if it does not say.
std::string nccl_version(const void* address);

/// `device`, `gpu` and `pci` of the calling thread's GPU, as far as they are known.
format::Fields current_gpu();

}  // namespace collsight::nccl
