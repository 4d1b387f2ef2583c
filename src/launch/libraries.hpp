// Where NCCL and CUPTI may be installed.
#pragma once

#include <string>
#include <vector>

namespace collsight::launch {

/// What to give `dlopen`, best first: files that exist, and bare names for the loader's own search.
struct LibraryCandidates {
  std::vector<std::string> nccl;
  std::vector<std::string> cupti;
};

/// `chosen_nccl`, or else COLLSIGHT_NCCL_LIBRARY, is the only candidate for NCCL if it is given.
LibraryCandidates library_candidates(const std::string& chosen_nccl);

}  // namespace collsight::launch
