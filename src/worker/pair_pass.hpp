// A worker's pairwise pass: after its sweep, every rank exchanges messages with every other in turn.
#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "worker/backend.hpp"

namespace collsight::bench {

struct PairPass {
  Bytes size = 0;
  Nanos time_limit{};             ///< No new round begins after it.
  std::filesystem::path file;     ///< That rank 0 writes.
  std::filesystem::path scratch;  ///< Takes the probes' recording of the pass, which is no part of the run's.
};

/// They go before those of the sweep's plan.
std::vector<std::string> to_arguments(const PairPass& pass);

/// Runs the sweep and then the pass. False if the arguments ask for no pass.
bool serve_pairs(std::span<const std::string> arguments, World& world);

}  // namespace collsight::bench
