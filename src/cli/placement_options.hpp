// The options that say which ranks run where.
#pragma once

#include "cli/command.hpp"
#include "launch/placement.hpp"

namespace collsight::cli {

/// --backend, --ranks, --share-gpu and --nccl-library.
void declare_placement(Options& options, launch::Wishes& wishes, int fewest_ranks);

}  // namespace collsight::cli
