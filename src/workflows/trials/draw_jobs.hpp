// Draws the trials that are real jobs: each one's layout, habits and fault.
#pragma once

#include "workflows/trials/draw.hpp"
#include "workflows/trials/seeded_random.hpp"

namespace collsight::trials {

/// Those of one framework stand together.
std::vector<Trial> draw_jobs(const Draw& draw, SeededRandom& random);

}  // namespace collsight::trials
