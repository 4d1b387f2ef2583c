// Tells every rank where all the others run.
#pragma once

#include <vector>

#include "worker/backend.hpp"

namespace collsight::bench {

/// By rank. All ranks call it together.
std::vector<Station> gather_stations(const Station& own, Backend& world);

/// This process, with no GPU.
Station host_station();

}  // namespace collsight::bench
