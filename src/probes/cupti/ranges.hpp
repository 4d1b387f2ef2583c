// Records NVTX ranges. They come straight from NVTX, so they need neither CUPTI nor a GPU.
#pragma once

#include "probes/cupti/nvtx.hpp"

namespace collsight::cupti {

/// Fills the slots of one copy of NVTX; each library that uses it has its own. False if it is too old.
bool attach_to_nvtx(nvtx::ExportTable* table);

}  // namespace collsight::cupti
