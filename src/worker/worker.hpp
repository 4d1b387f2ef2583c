// The body of a worker program: its ranks sweep, and write their progress and the measurements.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>

#include "worker/backend.hpp"

namespace collsight::bench {

constexpr int kWorkerFailed = 2;

/// `arguments` hold a plan. A rank that meets an error writes it as its last progress and ends the process at
/// once: releasing a communicator whose peers still wait could hang.
void run_worker(std::span<const std::string> arguments, World& world);

/// Runs a worker's `main` on its arguments, and turns an error into a line in its log and the exit status.
int worker_main(int argc, char** argv, const std::function<void(std::span<const std::string>)>& body);

}  // namespace collsight::bench
