// Where NCCL and CUPTI may be installed.
#pragma once

#include <string>
#include <vector>

namespace collsight::launch {

/// What to give `dlopen`, best first: files that exist, and bare names for the loader's own search. `chosen`,
/// or else COLLSIGHT_NCCL_LIBRARY, is the only candidate for NCCL if it is given.
std::vector<std::string> nccl_candidates(const std::string& chosen);
std::vector<std::string> cupti_candidates();

}  // namespace collsight::launch
