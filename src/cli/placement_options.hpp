// The options that say which ranks run where.
#pragma once

#include "cli/command.hpp"
#include "launch/placement.hpp"

namespace collsight::cli {

void declare_backend(Options& options, std::optional<launch::BackendKind>& backend, const std::string& help);
/// --share-gpu and --nccl-library.
void declare_gpu_use(Options& options, launch::Wishes& wishes);
/// All those, and --ranks.
void declare_placement(Options& options, launch::Wishes& wishes, int fewest_ranks);

}  // namespace collsight::cli
