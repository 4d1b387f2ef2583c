// A worker's pairwise pass: after its sweep, every rank exchanges messages with every other in turn.
#pragma once

#include <filesystem>

#include "base/units.hpp"

namespace collsight::bench {

struct PairPass {
  Bytes size = 0;
  Nanos time_limit{};             ///< No new round begins after it.
  std::filesystem::path file;     ///< That rank 0 writes.
  std::filesystem::path scratch;  ///< Takes the probes' recording of the pass, which is no part of the run's.
};

}  // namespace collsight::bench
