// Says which GPU a device number means.
#pragma once

#include <cstdint>

namespace collsight::cupti {

/// States a `gpu` fact with what the process's driver knows of `device`.
void state_gpu_fact(std::uint32_t device);

}  // namespace collsight::cupti
