// Work on a communicator of its own, before or after a worker's sweep.
#pragma once

#include <filesystem>
#include <functional>

#include "bench/backend.hpp"
#include "bench/progress.hpp"

namespace collsight::bench {

/// Runs `work` on each of the process's ranks, which report to the folder `progress` and fail as in
/// `run_worker`.
void run_errand(const std::filesystem::path& progress, World& world,
                const std::function<void(Backend&, ProgressLog&)>& work);

}  // namespace collsight::bench
