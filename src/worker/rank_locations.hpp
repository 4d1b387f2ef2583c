// Tells every rank where all the others run.
#pragma once

#include <vector>

#include "worker/backend.hpp"

namespace collsight::bench {

/// By rank. All ranks call it together.
std::vector<RankPlace> gather_places(const World& world, Backend& backend);

/// This process, with no GPU.
RankPlace host_place();

}  // namespace collsight::bench
