// What a worker's ranks do for the lab: each run on a communicator of its own, in step with collsight.
#pragma once

#include <span>
#include <string>

#include "worker/backend.hpp"

namespace collsight::lab {

/// False, with nothing done, if the arguments are not the lab's.
bool serve_lab(std::span<const std::string> arguments, bench::World& world);

}  // namespace collsight::lab
