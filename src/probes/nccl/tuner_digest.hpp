// Which rules collsight's tuner gives this rank, so that `why` can tell when ranks have different ones.
#pragma once

#include <string>

namespace collsight::nccl {

/// Empty unless NCCL_TUNER_PLUGIN names collsight's tuner, and it loads.
std::string tuner_digest();

}  // namespace collsight::nccl
