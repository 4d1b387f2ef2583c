// One piece of a worker's work, such as its sweep, on a communicator of its own.
#pragma once

#include <filesystem>
#include <functional>

#include "worker/backend.hpp"
#include "worker/progress.hpp"

namespace collsight::bench {

/// Runs `work` on each of the process's ranks, which report to the folder `progress`. An error on one
/// ends the process, since the others would wait for it for ever.
void run_task(const std::filesystem::path& progress, World& world,
              const std::function<void(Backend&, ProgressLog&)>& work);

}  // namespace collsight::bench
