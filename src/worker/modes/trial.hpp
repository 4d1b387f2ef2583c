// The ranks' side of the trials, within a worker program.
#pragma once

#include <span>
#include <string>

#include "worker/backend.hpp"

namespace collsight::trials {

/// Does what the arguments ask and returns true, if they are "--trials FOLDER FIRST COUNT" or "--table
/// FOLDER".
bool serve_trials(std::span<const std::string> arguments, bench::World& world);

}  // namespace collsight::trials
